#include <algorithm>
#include <random>

#include <fmt/format.h>

#include "libtrace/analysis/series/envelope.hpp"
#include "libtrace/analysis/span_selection.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

using namespace ludus::test;

namespace {

constexpr const char* kHostile = "</script><img src=x onerror=console.error(1)>";

// 200 frames of 10 ms. In frame 50 Stream takes 25 ms more while a queue fills, and in frame 120 the span with the
// hostile name, which otherwise takes `hostile_us`, takes 12 ms more.
std::string Game(int hostile_us) {
  std::string json = R"([{"ph":"C","name":"Id","ts":0,"args":{"even":9007199254740992,"odd":9007199254740993}},)";
  int time = 0;
  for (int frame = 0; frame < 200; ++frame) {
    const int streaming = frame == 50 ? 25000 : 0;
    const int stall = frame == 120 ? 12000 : 0;
    json += fmt::format(R"({{"ph":"i","name":"FrameMark","ts":{0}}},{{"ph":"X","name":"Update","ts":{0},"dur":{1}}},)"
                        R"({{"ph":"X","name":"{2}","ts":{0},"dur":{3}}},)"
                        R"({{"ph":"X","name":"Stream","tid":2,"ts":{0},"dur":{4}}},)"
                        R"({{"ph":"C","name":"Queue","ts":{0},"args":{{"value":{5}}}}},)"
                        R"({{"ph":"C","name":"Memory/Io","ts":{0},"args":{{"AllocatedBytes":{6}}}}},)",
                        time, 3500 + hostile_us + stall, kHostile, hostile_us + stall, 1000 + streaming,
                        frame == 50 ? 900 : 10 + frame % 3, frame * 64);
    time += 10000 + streaming + stall;
  }
  return json + fmt::format(R"({{"ph":"i","name":"FrameMark","ts":{}}}])", time);
}

// Stages in a row. In the head, Stage0 adds 1 ms to 4 ms, Stage1 adds 0.4 ms to as much, and Stage2 saves 0.5 ms.
std::string Stages(bool head, int run) {
  std::vector<std::pair<std::string, int>> stages{
      {"Stage0", head ? 5000 : 4000},
      {"Stage1", head ? 800 : 400},
      {"Stage2", head ? 1500 : 2000},
      {"Tiny", 2},
      {"game::physics::(anonymous namespace)::Islands<std::vector<game::physics::Contact>>::Solve", 2000}};
  for (int stage = 3; stage < 20; ++stage) stages.emplace_back(fmt::format("Stage{}", stage), 300);
  std::string json = "[";
  int time = 0;
  for (const auto& [name, micros] : stages) {
    json += fmt::format(R"({{"ph":"X","name":"{}","ts":{},"dur":{}.00{}}},)", name, time, micros, run);
    time += micros + 1;
  }
  json.back() = ']';
  return json;
}

// Too much of everything, with names that grow sixfold when they are escaped. One frame and two readings stand out.
std::string Crowd() {
  const std::string padding(200, '<');
  std::string json = "[";
  for (int frame = 0; frame < 20000; ++frame) {
    const int time = frame * 1000 + (frame > 12345 ? 89000 : 0);
    json += fmt::format(R"({{"ph":"i","name":"FrameMark","ts":{0}}},{{"ph":"X","name":"{1}{2}","ts":{0},"dur":900}},)"
                        R"({{"ph":"C","name":"spiky","ts":{0},"args":{{"value":{3}}}}},)"
                        R"({{"ph":"C","name":"{1}{4}","ts":{0},"args":{{"value":{2}}}}},)",
                        time, padding, frame,
                        frame == 777   ? 777777
                        : frame == 778 ? -7
                                       : frame % 5,
                        frame % 2000);
  }
  for (int level = 0; level < 3000; ++level)
    json += fmt::format(R"({{"ph":"X","name":"Deep","tid":2,"ts":{},"dur":{}}},)", level, 9000000 - 2 * level);
  return json + R"({"ph":"B","name":"Open","tid":3,"ts":5}])";
}

// More rows than a page has, of which the lightest has the most calls, and a deep stack.
std::string SmallThings() {
  std::string json = "[";
  const auto add = [&](const std::string& name, int thread, int time, int micros) {
    json += fmt::format(R"({{"ph":"X","name":"{}","tid":{},"ts":{},"dur":{}}},)", name, thread, time, micros);
  };
  for (int index = 0; index < 1000; ++index) add(fmt::format("Once{}", index), 1, index * 2000, 2000 - index);
  for (int index = 0; index < 50; ++index) add("Often", 2, index * 2, 1);
  for (int level = 0; level < 60; ++level) add(fmt::format("Level{}", level), 3, level, 100'000 - 2 * level);
  json.back() = ']';
  return json;
}

}  // namespace

TEST_CASE("both reports work in a browser") {
  const Shell shell;
  shell.Write("game.json", Game(500));
  shell.Write("crowd.json", Crowd());
  shell.Write("small.json", SmallThings());
  shell.Output("mkdir base head before after; echo '[]' >empty.json");
  for (int run = 0; run < 6; ++run) {
    shell.Write(fmt::format("base/{}.json", run), Game(1500 + run));
    shell.Write(fmt::format("head/{}.json", run), Game(2000 - 3 * run));
    shell.Write(fmt::format("before/{}.json", run), Stages(false, run));
    shell.Write(fmt::format("after/{}.json", run), Stages(true, run));
  }
  shell.Output(R"(set -e; html() { ludus-prof summarize --format html "$1" -o "$2.html" "${@:3}"; }
      html game.json game; html crowd.json crowd --top 0; html empty.json empty; html game.json tree --tree
      html small.json small
      html "$FIXTURES/traces/gpu-frames.json" gpu; html "$FIXTURES/traces/every-phase.json" phases
      ludus-prof record -q -o two.sgpt --repeat 2 -- sample-game --frames 10; html two.sgpt recorded
      ludus-prof diff --run --runs 2 true 'true again' --format html -o run.html || test $? = 1)");
  CHECK(Contains(shell.Read("run.html"), "<dt>Head, 2 runs</dt><dd>true again</dd>"));
  CHECK(shell.Run("ludus-prof diff --paired base head --format html >diff.html").status == 1);
  CHECK(shell.Run("ludus-prof diff --paired before after --format html >stages.html").status == 1);

  const std::string crowd = shell.Read("crowd.html");
  CHECK(crowd.size() < 3'000'000);
  for (const char* admission :
       {"keeping the highest and the lowest", "of 23,000 call paths, down to level 200", "more series; --match",
        "more; --format json lists all", "Spans are kept for the", "of 23,000 spans: the longest"}) {
    CHECK(Contains(crowd, admission));
  }
  CHECK(Contains(shell.Read("game.html"), "content=\"default-src 'none'; script-src 'sha256-"));
  CHECK(!Contains(shell.Read("game.html") + shell.Read("diff.html"), "<img"));

  if (!HasPeer("chromium") || !HasPeer("playwright-core")) return;
  const std::string output =
      shell.Output("node '" + SourcePath("tests/peers/drive_reports.js") +
                   "' summary=game.html diff=diff.html large=crowd.html recorded=recorded.html gpu=gpu.html "
                   "stages=stages.html small=small.html any=empty.html any=tree.html any=phases.html any=run.html");
  CHECK(std::count(output.begin(), output.end(), '\n') == 11);
}

TEST_CASE("a page says all that the text says") {
  const Shell shell;
  for (const std::string& trace : FilesIn(SourcePath("fixtures/traces"))) {
    INFO(trace);
    CHECK(shell
              .Output("cp '" + trace + R"(' t; words() { grep -oE '[A-Za-z0-9.]+' | sort -u; }
        comm -23 <(ludus-prof summarize t --top 0 | words) <(ludus-prof summarize t --format html | words))")
              .empty());
  }
}

TEST_CASE("a comparison of many paths stays small") {
  const Shell shell;
  shell.Write("crowd.json", Crowd());
  shell.Output("ludus-prof diff crowd.json crowd.json --format html -o diff.html --frames 100:4000");
  CHECK(shell.Read("diff.html").size() < 3'000'000);
  CHECK(Contains(shell.Read("diff.html"), "more; --format csv lists every metric"));
}

TEST_CASE("only reports with charts can be HTML") {
  const Shell shell;
  for (const char* arguments : {"validate", "stats", "summarize --per-frame"}) {
    const Outcome outcome = shell.Run(fmt::format("echo '[]' | ludus-prof {} --format html -", arguments));
    CHECK(outcome.status == 2);
    CHECK(Contains(outcome.err, "html"));
  }
}

TEST_CASE("the spans to draw are the longest, and those around a slow frame") {
  using ludus::trace::SpanSelection;
  SpanSelection selection;
  constexpr std::uint64_t kSlowFrame = 30'000;
  for (std::uint64_t frame = 0; frame < 50'000; ++frame) {
    const std::uint64_t begin = frame * 1'000'000;
    selection.Add({begin, 1000 + frame * 7919 % 50'000, {}, {}});
    selection.Add({begin + 1, 5, {}, {}});
    selection.AddFrame(begin, frame == kSlowFrame ? 900'000 : 60'000 - frame);
  }
  const std::vector<SpanSelection::Span> chosen = selection.Chosen(100);
  CHECK(std::ranges::is_sorted(chosen, {}, &SpanSelection::Span::begin));
  CHECK(std::ranges::count_if(chosen, [](const auto& span) { return span.duration >= 1000 + 49'900; }) == 100);
  CHECK(std::ranges::count(chosen, kSlowFrame * 1'000'000 + 1, &SpanSelection::Span::begin) == 1);
  CHECK(chosen.size() == 100 + 5 * 2);
}

TEST_CASE("an envelope covers every value, in order and within its size") {
  std::mt19937_64 random(7);
  for (const std::size_t most : {2, 5, 64}) {
    ludus::trace::Envelope envelope;
    std::vector<std::pair<std::uint64_t, double>> values;
    for (std::uint64_t index = 0; index < 2000; ++index) {
      const std::uint64_t time = index == 1999 ? UINT64_MAX : index * index + random() % 5000;
      envelope.Add(time, time, values.emplace_back(time, random() % 1000000).second, index);
      envelope.ShrinkTo(most);
      if (index % 333 != 1) continue;
      REQUIRE(envelope.cells().size() <= most);
      std::size_t covered = 0;
      for (const ludus::trace::Envelope::Cell& cell : envelope.cells()) {
        std::vector<double> inside;
        for (const auto& [at, value] : values) {
          if (at >= cell.begin && at <= cell.end) inside.push_back(value);
        }
        REQUIRE(cell.count == inside.size());
        CHECK(cell.low == *std::min_element(inside.begin(), inside.end()));
        CHECK(cell.high == *std::max_element(inside.begin(), inside.end()));
        CHECK(cell.high == values[cell.mark].second);
        covered += inside.size();
      }
      CHECK(covered == values.size());
    }
  }
}
