#pragma once

#include <array>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>

#include <fmt/compile.h>
#include <fmt/format.h>

// How each imaginary producer writes a span. Each is modelled on the habits of a real one.

namespace ludus::bench {

struct Span {
  std::string_view name{};
  std::string_view category{};
  int thread = 0;
  std::uint64_t start = 0;  // Nanoseconds.
  std::uint64_t end = 0;
  std::uint64_t serial = 0;  // Counts all spans.
  std::uint64_t noise = 0;   // Random, for arguments.
  bool is_leaf = false;
};

template <class Format, class... Values>
void Put(std::string& out, const Format& format, const Values&... values) {
  std::array<char, 1024> entry;
  out.append(",\n").append(entry.data(), fmt::format_to(entry.data(), format, values...));
}

// The members that the game gives every event. The object is left open.
inline void PutGameHead(std::string& out, const Span& span, char phase, std::uint64_t time) {
  Put(out, FMT_COMPILE(R"({{"name":"{}","cat":"{}","ph":"{}","ts":{}.{:03},"pid":3100,"tid":{})"), span.name,
      span.category, phase, time / 1000, time % 1000, 3100 + span.thread);
}

// `before` is called ahead of a span's children, and `after` behind them. Both know the span's end.
struct Spelling {
  std::string_view name{};
  void (*before)(std::string& out, const Span& span);
  void (*after)(std::string& out, const Span& span);
};

inline void PutNothing(std::string& /*out*/, const Span& /*span*/) {}

// An engine's own tracer: begins and ends, and some leaves as whole spans with arguments.
inline bool IsWholeInGame(const Span& span) { return span.is_leaf && span.name.size() % 4 == 0; }

inline constexpr Spelling kGame{
    "game",
    [](std::string& out, const Span& span) {
      PutGameHead(out, span, IsWholeInGame(span) ? 'X' : 'B', span.start);
      if (const std::uint64_t duration = span.end - span.start; IsWholeInGame(span)) {
        fmt::format_to(std::back_inserter(out), R"(,"dur":{}.{:03},"args":{{"items":{},"mesh":"props/crate_{}.mesh"}})",
                       duration / 1000, duration % 1000, span.noise % 300, span.noise / 300 % 400);
      }
      out += '}';
    },
    [](std::string& out, const Span& span) {
      if (IsWholeInGame(span)) return;
      PutGameHead(out, span, 'E', span.end);
      out += '}';
    }};

// As Chrome: sorted keys, the thread's own clock, large times, and parents before their children.
inline constexpr Spelling kExtraFields{
    "extra-fields",
    [](std::string& out, const Span& span) {
      const std::uint64_t duration = span.end - span.start;
      const std::string args = span.noise % 8 == 0 ? fmt::format(R"("layer":{})", span.noise % 99) : "";
      Put(out,
          FMT_COMPILE(R"({{"args":{{{}}},"cat":"engine.timeline,{}","dur":{},"name":"{}","ph":"X","pid":6100,)"
                      R"("tdur":{},"tid":{},"ts":{},"tts":{}}})"),
          args, span.category, duration, span.name, duration - duration / 9, 259 + 4096 * span.thread,
          9'000'000'000 + span.start, span.start / 3);
    },
    PutNothing};

// As PyTorch: a space after each colon and comma, and arguments with arrays of any length.
inline constexpr Spelling kNestedArguments{
    "nested-arguments", PutNothing, [](std::string& out, const Span& span) {
      std::string shapes;
      for (std::uint64_t count = span.noise % 4, size = span.noise / 4; count > 0; --count, size /= 512)
        shapes += fmt::format("[{}, {}], ", size % 512, size % 7);
      Put(out,
          FMT_COMPILE(R"({{"ph": "X", "cat": "{}", "name": "{}", "pid": 7200, "tid": {}, "ts": {}.{:03}, )"
                      R"("dur": {}.{:03}, "args": {{"call": {}, "input": {{"shapes": [{}[]], "pinned": {}}}}}}})"),
          span.category, span.name, 7200 + span.thread, 4'000'000'000 + span.start / 1000, span.start % 1000,
          (span.end - span.start) / 1000, (span.end - span.start) % 1000, span.serial, shapes, span.noise % 5 == 0);
    }};

// As CMake: a line for each member, spaces round colons, long strings with escapes, and ends with no name.
inline constexpr Spelling kSpaced{
    "spaced",
    [](std::string& out, const Span& span) {
      constexpr std::string_view kScript =
          R"(SOURCES ${ROOT}/first.c ${ROOT}/second.c FLAGS -Wall -DNAME=\"engine\" -O2\n  COMMENT Building the)"
          R"( library that the tests link against, once for each configuration\n  DEPENDS generated/tables.h)";
      Put(out,
          FMT_COMPILE(
              "{{\n\t\"args\" : \n\t{{\n\t\t\"text\" : \"{}\",\n\t\t\"where\" : \"/usr/share/build/{}.rules:{}\"\n"
              "\t}},\n\t\"cat\" : \"{}\",\n\t\"name\" : \"{}\",\n\t\"ph\" : \"B\",\n\t\"pid\" : 1300,\n"
              "\t\"tid\" : {},\n\t\"ts\" : {}\n}}"),
          kScript.substr(0, kScript.find(' ', span.noise % 160)), span.category, span.noise % 900, span.category,
          span.name, span.thread, span.start);
    },
    [](std::string& out, const Span& span) {
      Put(out, FMT_COMPILE("{{\n\t\"ph\" : \"E\",\n\t\"pid\" : 1300,\n\t\"tid\" : {},\n\t\"ts\" : {}\n}}"), span.thread,
          span.end);
    }};

// As viztracer, clang and Bazel: a span is written when it ends, and has a long name.
inline constexpr Spelling kChildrenFirst{
    "children-first", PutNothing, [](std::string& out, const Span& span) {
      Put(out,
          FMT_COMPILE(R"j({{"pid":8400,"tid":{},"ts":{}.{:03},"ph":"X","cat":"call","dur":{}.{:03},)j"
                      R"j("name":"{} (/srv/application/{}.py:{})"}})j"),
          8400 + span.thread, 500'000'000 + span.start / 1000, span.start % 1000, (span.end - span.start) / 1000,
          (span.end - span.start) % 1000, span.name, span.category, span.name.size() * 7);
    }};

// As Node: every event has every field, and most are halves of async spans with an id.
inline void PutAsyncHalf(std::string& out, const Span& span, bool begins) {
  const std::uint64_t time = begins ? span.start : span.end;
  const std::string id = span.is_leaf ? fmt::format(R"("id":"{:#x}",)", span.serial) : "";
  const std::string args = span.is_leaf && begins ? fmt::format(R"("data":{{"cause":{}}})", span.serial - 1) : "";
  Put(out,
      FMT_COMPILE(R"({{"pid":1360,"tid":{},"ts":{},"tts":{},"ph":"{}","cat":"runtime,{}","name":"{}{}","dur":0,)"
                  R"("tdur":0,{}"args":{{{}}}}})"),
      1360 + span.thread, time, time / 3, (span.is_leaf ? "eb" : "EB")[begins ? 1 : 0], span.category,
      span.is_leaf ? "await " : "", span.name, id, args);
}

inline constexpr Spelling kAsync{"async", [](std::string& out, const Span& span) { PutAsyncHalf(out, span, true); },
                                 [](std::string& out, const Span& span) { PutAsyncHalf(out, span, false); }};

inline constexpr std::array kSpellings{kGame, kExtraFields, kNestedArguments, kSpaced, kChildrenFirst, kAsync};

}  // namespace ludus::bench
