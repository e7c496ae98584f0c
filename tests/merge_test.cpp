#include <algorithm>
#include <map>
#include <random>
#include <set>

#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"
#include "tests/support/typhon.hpp"

namespace ludus::test {
namespace {

using Figures = std::map<std::string, std::int64_t>;

// Shaped like the output of clang -ftime-trace, with a flow and an async span besides.
const char* const kCompile = R"({"beginningOfTime":1790000000000000,"traceEvents":[
  {"ph":"X","name":"Frontend","pid":7,"tid":7,"ts":10,"dur":90},{"ph":"X","name":"Parse","pid":7,"tid":7,"ts":20,"dur":30},
  {"ph":"b","name":"Source","cat":"s","id":0,"pid":7,"tid":7,"ts":20},{"ph":"e","name":"Source","cat":"s","id":0,"pid":7,"tid":7,"ts":45},
  {"ph":"s","name":"f","id":1,"pid":7,"tid":7,"ts":21},{"ph":"f","name":"f","id":1,"pid":7,"tid":7,"ts":60},
  {"ph":"B","name":"Backend","pid":7,"tid":7,"ts":100},{"ph":"M","name":"process_name","pid":7,"args":{"name":"clang"}}]})";

// Two frames of passes that overlap, with one frame graph.
std::string Gpu(const std::string& graph) {
  std::string frames;
  for (const std::string second : {"1", "2"}) {
    frames += fmt::format(R"({0}{{"topology":{{"name":"{1}"}},"spans":[
      {{"label":"cull","kind":"compute","t_begin_ns":{2}000,"duration_ns":300,"work":{{"dispatch_count":2}}}},
      {{"label":"draw","kind":"render","t_begin_ns":{2}100,"duration_ns":500}}]}})",
                          frames.empty() ? "" : ",", graph, second);
  }
  return R"({"meta":{},"defects":[],"frames":[)" + frames + "]}";
}

std::string Server() {
  using namespace typhon;
  Capture server{.started_unix_s = 1'790'000'001};
  for (U32 tick = 0; tick < 5; ++tick) {
    server.blocks.push_back(Tick(tick, 5'000'000 + 10'000 * tick, 4000, {Gauge(0x0410, 1, tick)}));
    server.blocks.push_back({Span(80, 1, 5'000'000 + 10'000 * tick, 700)});
  }
  server.samples = Bytes(1, I64{5'000'001}, U8{1}, U8{0}, 0, 1, U16{1}, U16{0}, 1, U16{0}, U16{0}, 0) + Str8("Main");
  return server.File();
}

// A span of 10 us, and an instant `sync` microseconds into it.
std::string Simple(const std::string& name, int start, int sync, const std::string& members = "") {
  return "{" + members + R"("traceEvents":[{"ph":"X","name":")" + name + R"(","ts":)" + std::to_string(start) +
         R"(,"dur":10},{"ph":"i","name":"sync","ts":)" + std::to_string(start + sync) + "}]}";
}

// What adds up.
void AddFigures(const Json& summary, Figures& figures) {
  const std::map<std::string, Strings> keys{{"spans", {"count", "total_ns", "outer_ns", "self_ns"}},
                                            {"counters", {"count"}},
                                            {"functions", {"self_samples", "total_samples"}}};
  for (const auto& [table, columns] : keys) {
    for (const Json& row : summary[table].Items()) {
      for (const std::string& column : columns) figures[row["name"].String() + " " + column] += row[column].Int();
    }
  }
  for (const char* list : {"runs", "unfinished"}) figures[list] += static_cast<std::int64_t>(summary[list].Size());
  figures["frames"] += summary["frames"].IsNull() ? 0 : summary["frames"]["count"].Int();
  if (summary["gpu"].IsNull()) return;
  for (const char* key : {"frames", "busy_ns"}) figures[std::string("GPU ") + key] += summary["gpu"][key].Int();
}

void CheckSum(const Shell& shell, const Strings& inputs, const Strings& ways) {
  Figures sum;
  std::string operands;
  for (const std::string& input : inputs) {
    AddFigures(shell.Summary(input), sum);
    operands += " " + input;
  }
  for (const std::string& way : ways) {
    CAPTURE(way);
    shell.Output(("ludus-prof merge -o merged " + way).append(operands));
    Figures merged;
    AddFigures(shell.Summary("merged"), merged);
    CHECK(merged == sum);
  }
}

// How many microseconds after the span "a" another event starts, and what was said.
std::pair<double, std::string> Distance(const Shell& shell, const std::string& arguments, const std::string& to = "b") {
  const Outcome outcome = shell.Run("ludus-prof merge --to chrome-json " + arguments);
  const Json events = Json::Parse(outcome.out)["traceEvents"];
  return {events.Named(to)["ts"].Real() - events.Named("a")["ts"].Real(), outcome.err};
}

std::pair<double, std::string> Silently(double distance) { return {distance, ""}; }

TEST_CASE("the summary of a merge is the sum of its inputs' summaries") {
  const Shell shell;
  shell.Write("server", Server());
  shell.Write("unit.json", kCompile);
  shell.Output("ludus-prof record -q --repeat 2 -o true.sgpt -- true");
  shell.Write("gpu.json", Gpu("main"));
  CheckSum(shell, {"server", "gpu.json", "unit.json", "unit.json", "true.sgpt"},
           {"", "--align start", "--as-runs", "--to chrome-json", "--as-runs --to chrome-json", "--memory 1K"});
  CHECK(shell.Summary("merged")["unavailable"].Text() == shell.Summary("true.sgpt")["unavailable"].Text());
  CHECK(shell.Summary("merged")["runs"].Text() == shell.Summary("true.sgpt")["runs"].Text());
  shell.Output("mv merged first");
  CheckSum(shell, {"first", "first", "server"}, {""});
}

TEST_CASE("a frame graph that several inputs have is stored once") {
  const Shell shell;
  shell.Write("a", Gpu("forward"));
  shell.Write("b", Gpu("deferred"));
  CheckSum(shell, {"a", "a", "b"}, {""});
  CHECK(shell.Summary("merged")["gpu"]["frame_graphs"].Int() == 2);
  CHECK(shell.Output("ludus-prof convert merged --to chrome-json | grep -oE 'forward|deferred' | sort") ==
        "deferred\nforward\n");
}

TEST_CASE("inputs stay apart, under the names of their origins") {
  const Shell shell;
  shell.Write("unit.json", kCompile);
  const Json merged =
      shell.Parsed("ludus-prof merge unit.json unit.json - <unit.json | ludus-prof convert - --to chrome-json");
  std::map<std::string, std::set<std::string>> seen;
  for (const Json& event : merged["traceEvents"].Items()) {
    const std::string& name = event["name"].String();
    if (name == "process_name") seen[name].insert(event["args"]["name"].String());
    if (name == "f" || name == "Source") seen[name].insert(event["id"].Text());
    if (name != "Parse") continue;
    for (const char* key : {"pid", "tid"}) seen[key].insert(event[key].Text());
  }
  CHECK(seen["process_name"] ==
        std::set<std::string>{"clang (unit.json)", "clang (unit.json#2)", "clang (standard input)"});
  for (const char* key : {"pid", "tid", "f", "Source"}) CHECK(seen[key].size() == 3);
}

TEST_CASE("thousands of threads each keep a tid of their own in Chrome JSON") {
  const Shell shell;
  std::string events;
  for (int thread = 0; thread < 1500; ++thread) {
    // Half of them have the numbers that the writer hands out.
    for (const int time : {0, 9}) {
      events += fmt::format(R"({}{{"ph":"X","name":"a","pid":1,"tid":{},"ts":{},"dur":5}})", events.empty() ? '[' : ',',
                            thread + (thread % 2 == 0 ? 1 : 10'000'000), time);
    }
  }
  shell.Write("in", events + "]");
  CHECK(shell.Output("ludus-prof merge in in --to chrome-json | jq -c '[.traceEvents[] | select(.ph == \"X\")] | "
                     "group_by(.tid) | [length, (map(map(.pid) | [length, (unique | length)]) | unique)]'") ==
        "[3000,[[2,1]]]\n");
}

TEST_CASE("inputs are aligned as asked, and a guess is said") {
  const Shell shell;
  shell.Write("a", Simple("a", 100, 9, R"("game":"x","build":1,"notes":{"n":1},)"));
  shell.Write("b", Simple("b", 5000, 1, R"("game":"x","build":2,"notes":{"n":2,"m":3},)"));
  CHECK(Distance(shell, "a b").first == 0);
  CHECK(Contains(Distance(shell, "a b").second, "the clocks of a, b are unrelated"));
  CHECK(Distance(shell, "a b --align clock").first == 4900);
  CHECK(Contains(Distance(shell, "a b --align clock").second, "taken as they are"));
  CHECK(Distance(shell, "a b --align start") == Silently(0));
  CHECK(Distance(shell, "a b --align marker:sync") == Silently(8));
  CHECK(Distance(shell, "a b --align start --offset ./b=-1.5ms --offset a=+2us") == Silently(-1502));
  CHECK(Distance(shell, "a b --align marker:sync --match a --match b") == Silently(8));
  shell.Output("ludus-prof merge a b --as-runs -o runs");
  CHECK(Distance(shell, "runs --align start --offset 'runs run 2=1ms'") == Silently(1000));
  CHECK(Distance(shell, "runs --align start --offset './runs run 2=1ms' --offset runs=5s") == Silently(1000));
  shell.Output("ludus-prof merge a b --align clock --start 1ms -o late");
  CHECK(shell.Summary("late")["spans"].Column() == Strings{"b"});

  const Json merged = shell.Parsed("ludus-prof merge a b | ludus-prof convert - --to chrome-json");
  CHECK(merged["game"].String() == "x");
  CHECK(merged["build"].Int() == 1);
  CHECK(merged["ludusInputs"].Named("b", "origin")["metadata"].Text() == R"({"build":2,"notes":{"n":2,"m":3}})");
  CHECK(merged["notes"].Text() == R"({"n":1,"m":3})");
  CHECK(merged["ludusInputs"].Named("b", "origin")["shift_ns"].Int() == -5'000'000);
}

TEST_CASE("known clocks are used without being asked for") {
  const Shell shell;
  shell.Write("a", Simple("a", 100, 0, R"("beginningOfTime":1790000000000000,)"));
  shell.Write("b", Simple("b", 7, 0, R"("beginningOfTime":1790000000000500,)"));
  shell.Write("epoch", Simple("b", 0, 0, R"("baseTimeNanoseconds":1790000000000300000,)"));
  shell.Write("old", Simple("b", 100, 0, R"("beginningOfTime":1789990000000000,)"));
  shell.Write("unrelated", Simple("c", 90000, 0));
  shell.Write("server", Server());
  CHECK(Distance(shell, "a b") == Silently(407));
  CHECK(Distance(shell, "a epoch") == Silently(200));
  CHECK(Distance(shell, "<(ludus-prof merge a b) <(ludus-prof convert a)") == Silently(407));
  CHECK(Contains(Distance(shell, "a old").second, "2 hours apart"));
  CHECK(Distance(shell, "a b unrelated").first == 407);
  CHECK(Distance(shell, "a b unrelated", "c").first == 0);
  CHECK(Distance(shell, "a server", "Tick").first == 999'900);
  CHECK(Contains(Distance(shell, "a server", "Tick").second, "only estimated for server"));

  shell.Output("ludus-prof record -q -o first -- true; ludus-prof record -q -o second -- true");
  const Outcome outcome = shell.Run("ludus-prof merge second first --to chrome-json");
  const Json inputs = Json::Parse(outcome.out)["ludusInputs"];
  CHECK(outcome.err.empty());
  CHECK(inputs.At(0)["shift_ns"].Int() == inputs.At(0)["run"]["base_ns"].Int() - inputs.At(1)["run"]["base_ns"].Int());
}

TEST_CASE("a merge that cannot be made leaves no file") {
  const Shell shell;
  shell.Write("a", Simple("a", 0, 0));
  shell.Write("b", Simple("b", 5000, 0));
  shell.Write("junk", "hello");
  const std::map<std::string, std::string> failures{
      {"a junk", "junk: is not a trace"},
      {"a b --align marker:a", "b: no span, instant or frame is named 'a'"},
      {"a b --align end", "choose from clock"},
      {"a b --offset c=1s", "'c' is not one of the inputs"},
      {"a b --offset 'b run 2=1s'", "'b run 2' is not the second or a later run"},
      {"a b --offset b=1s --offset ./b=2s", "'b' is given twice"},
      {"a b --offset b", "FILE=TIME"},
      {"a b --offset b=9223372036854775807ns", "beyond 64-bit"},
      {"a b --as-runs --align start", "--as-runs"},
      {"a b --start 2s --end 1s", "--end must come after"},
      {"- - <a", "only once"}};
  for (const auto& [arguments, message] : failures) {
    const Outcome outcome = shell.Run("ludus-prof merge -o out " + arguments);
    CAPTURE(arguments, outcome.err);
    CHECK(outcome.status == 2);
    CHECK(Contains(outcome.err, message));
  }
  CHECK(shell.Run("ludus-prof merge a b -o b").status == 2);
  CHECK(shell.Files() == Strings{"a", "b", "junk"});
  CHECK(shell.Read("b") == Simple("b", 5000, 0));
}

TEST_CASE("a thousand inputs come out in time order with few files open") {
  const Shell shell;
  std::mt19937 random(3);
  for (int input = 0; input < 1000; ++input)
    shell.Write(std::to_string(input) + ".json", Simple("a", static_cast<int>(random() % 2000), 5));
  const std::string merge = "ulimit -n 32; ludus-prof merge *.json --align clock --to chrome-json";
  const std::string merged = shell.Output(merge);
  const Json events = Json::Parse(merged)["traceEvents"];
  std::vector<std::int64_t> times;
  for (const Json& event : events.Items()) {
    if (event["ph"].String() != "M") times.push_back(event["ts"].Int());
  }
  CHECK(times.size() == 2000);
  CHECK(std::is_sorted(times.begin(), times.end()));
  CHECK((shell.Output(merge + " --memory 1K -j1") == merged));
}

TEST_CASE("real captures add up") {
  const std::optional<std::string> engine = SharedPath("traces/typhon/engine-v12.typhon-trace");
  const std::optional<std::string> clang = SharedPath("traces/chrome-real/clang-19-time-trace.json.zst");
  if (engine && clang) CheckSum(Shell(), {*engine, *clang, *clang}, {"", "--align start --to chrome-json"});
}

}  // namespace
}  // namespace ludus::test
