#include "converters/unread_formats.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/json/view.hpp"

namespace ludus::trace {
namespace {

using namespace std::string_view_literals;

bool Holds(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
bool IsMadeOf(std::string_view text, std::string_view letters) {
  return !text.empty() && text.find_first_not_of(letters) == std::string_view::npos;
}

// The start of a file, seen in the ways that tell its kind.
class FileStart {
 public:
  explicit FileStart(std::string_view head)
      : bytes(head), text(head.substr(std::min(head.find_first_not_of(" \t\r\n"), head.size()))) {
    for (std::string_view rest = text; !rest.empty() && (line.empty() || line.starts_with('#'));) {
      line = rest.substr(0, rest.find_first_of("\r\n"));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    }
    std::string_view members = text.starts_with('{') ? text.substr(1) : "";
    while (const std::optional<JsonMember> member = TakeMember(members))
      members_[member->key.String()] = member->value.text();
    // Chrome JSON may have any other members.
    if (Has("traceEvents") || Has("ph")) members_.clear();
  }

  [[nodiscard]] bool Has(const std::string& key) const { return members_.contains(key); }
  [[nodiscard]] bool Has(const std::string& key, std::string_view part) const {
    return Has(key) && Holds(members_.at(key), part);
  }
  template <class... Magic>
  [[nodiscard]] bool Starts(Magic... magics) const {
    return (bytes.starts_with(magics) || ...);
  }

  std::string_view bytes;
  std::string_view text;                      // Without white space before it.
  std::string_view line = text.substr(0, 0);  // The first that is no comment.

 private:
  std::map<std::string, std::string_view> members_;  // Of a JSON object, as far as they are in the head.
};

// Whether the second line is like "4005d1 draw+0x11 (/opt/game)".
bool HasPerfFrame(const FileStart& file) {
  std::string_view next = file.text.substr(static_cast<std::size_t>(file.line.end() - file.text.begin()));
  next.remove_prefix(std::min(next.find('\n'), next.size()));
  next.remove_prefix(std::min(next.find_first_not_of("\n\t "), next.size()));
  next = next.substr(0, next.find_first_of("\r\n"));
  return IsMadeOf(next.substr(0, next.find(' ')), "0123456789abcdef") && next.ends_with(')') &&
         (Holds(next, " (/") || Holds(next, " (["));
}

// As in "game 4242 [001] 1987.123456:  250000 cpu-clock:". The time is a word that ends in a colon.
bool IsPerfScript(const FileStart& file) {
  if (file.Starts("# ========\n# captured on") || HasPerfFrame(file)) return true;
  const std::string_view before = file.line.substr(0, file.line.find(": "));
  const std::size_t dot = before.rfind('.');
  const std::size_t space = before.rfind(' ');
  if (before.size() == file.line.size() || dot == std::string_view::npos || space > dot) return false;
  const std::string_view ids = before.substr(0, before.find_last_not_of(' ', space) + 1);
  return before.size() - dot > 6 && IsMadeOf(before.substr(space + 1), "0123456789.") &&
         before.find_first_of("\";") == std::string_view::npos && Holds(ids, " ") &&
         IsMadeOf(ids.substr(ids.rfind(' ') + 1), "0123456789/[]-");
}

// As in "v 10400 3", with the versions of heaptrack and of its format.
bool IsHeaptrack(const FileStart& file) {
  return file.Starts("v ") && IsMadeOf(file.line.substr(2), "0123456789abcdef ") &&
         (Holds(file.bytes, "\nX ") || Holds(file.bytes, "\nx "));
}

bool IsOlderPprof(const FileStart& file) {
  // A CPU profile of gperftools or Java starts with the words 0 and 3, of 8 or 4 bytes.
  return file.Starts("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"sv, "\0\0\0\0\3\0\0\0"sv, "heap profile: ", "--- contention",
                     "--- mutex:", "--- heapz ", "--- threadz ", "goroutine profile: total ",
                     "threadcreate profile: total ");
}

bool IsFirefoxProfile(const FileStart& file) {
  return file.Has("meta", R"("preprocessedProfileVersion")") || file.Has("meta", R"("stackwalk")") ||
         (file.Has("label") && file.Has("duration") && file.Has("markers"));
}

struct UnreadFormat {
  std::string_view what;
  std::string_view way_out;  // Empty if there is none.
  bool (*recognises)(const FileStart&);
};

constexpr std::string_view kUseTheSource = "give the trace that it was made from";

constexpr std::array kUnreadFormats{
    UnreadFormat{"a speedscope file", "have its producer write folded stacks, pprof or Chrome JSON instead",
                 [](const FileStart& file) {
                   return file.Has("$schema", "speedscope") || file.Has("exporter", "speedscope") ||
                          file.Has("shared", R"("frames")") || file.Has("profiles", R"("startValue")");
                 }},
    UnreadFormat{"a capture of the Tracy profiler",
                 "build the program with ludus-prof's own Tracy headers, and record it",
                 [](const FileStart& file) { return file.Starts("tr\xFDP", "tlZ\x04", "tZst"); }},
    UnreadFormat{"the text of Linux's ftrace", "", [](const FileStart& file) { return file.Starts("# tracer: "); }},
    UnreadFormat{"the text that perf script prints",
                 "give the perf.data itself, or convert it with FlameGraph's: stackcollapse-perf.pl FILE > out.folded",
                 IsPerfScript},
    UnreadFormat{"a heaptrack recording", "convert it with: heaptrack_print FILE --print-flamegraph out.folded",
                 IsHeaptrack},
    UnreadFormat{"a profile in one of pprof's older formats",
                 "convert it with: go tool pprof -proto -output out.pb.gz PROGRAM FILE", IsOlderPprof},
    UnreadFormat{"an execution trace of Go", "take a profile from it with: go tool trace -pprof=sync FILE > out.pb.gz",
                 [](const FileStart& file) { return file.Starts("go 1.") && Holds(file.line, " trace\0"sv); }},
    UnreadFormat{"a Java Flight Recorder file",
                 "convert it with async-profiler's: jfrconv -o collapsed FILE out.folded",
                 [](const FileStart& file) { return file.Starts("FLR\0"sv); }},
    UnreadFormat{"a profile of the Firefox Profiler, or of samply", "", IsFirefoxProfile},
    UnreadFormat{"a heap profile or heap snapshot of V8", "",
                 [](const FileStart& file) {
                   return file.Has("head", R"("selfSize")") || file.Has("snapshot", R"("node_fields")");
                 }},
    UnreadFormat{"the log of node --prof", "run node with --cpu-prof instead, and give the .cpuprofile",
                 [](const FileStart& file) { return file.Starts("v8-version,"); }},
    UnreadFormat{"a profile of Valgrind's massif", "",
                 [](const FileStart& file) { return file.Starts("desc: ") && Holds(file.bytes, "\ntime_unit: "); }},
    UnreadFormat{"a gprof profile", "", [](const FileStart& file) { return file.Starts("gmon\1\0\0\0"sv); }},
    UnreadFormat{"a table that ludus-prof wrote", kUseTheSource,
                 [](const FileStart& file) {
                   return file.Starts("source,run,label,started_unix_ns,") ||
                          (file.Has("source") && file.Has("run") && file.Has("started_unix_ns"));
                 }},
    UnreadFormat{"a web page or a picture, such as a flame graph", kUseTheSource,
                 [](const FileStart& file) {
                   return file.Starts("<!DOCTYPE html", "<!doctype html", "<html", "<svg") ||
                          (file.Starts("<?xml") && Holds(file.bytes, "<svg"));
                 }},
    UnreadFormat{"a program or a core dump",
                 "to profile a program, run: ludus-prof record -- PROGRAM; to compare two, use diff --run",
                 [](const FileStart& file) { return file.Starts("\177ELF"); }},
};

}  // namespace

void RefuseUnreadFormat(std::string_view head) {
  const FileStart file(head);
  for (const UnreadFormat& format : kUnreadFormats) {
    if (!format.recognises(file)) continue;
    throw Error(fmt::format("is {}, which ludus-prof does not read{}{}", format.what,
                            format.way_out.empty() ? "" : "; ", format.way_out));
  }
}

}  // namespace ludus::trace
