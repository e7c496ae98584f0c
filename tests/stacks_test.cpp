#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "libtrace/symbols/address_ranges.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

// record --stacks, and what summarize and diff make of stack samples.

namespace ludus::test {
namespace {

bool CanSample() {
  static const bool can = Shell()
                              .Run(
                                  "ludus-prof record -q --stacks -o - true | ludus-prof summarize - --format json | "
                                  "jq -e '.runs[0].settings.stacks'")
                              .status == 0;
  if (!can) Skip("stacks cannot be sampled here");
  return can;
}

Json Sampled(const Shell& shell, const std::string& arguments) {
  shell.Output("ludus-prof record -q " + arguments);
  return shell.Summary("capture.sgpt --tree");
}

double Total(const Json& summary, const std::string& function) {
  return summary["functions"].Named(function)["total_samples"].Real();
}

// The paths to a function, each with ";" after every name.
Strings PathsTo(const Json& summary, const std::string& function) {
  Strings paths;
  Strings path;
  for (const Json& row : summary["function_tree"].Items()) {
    path.resize(row["depth"].Int());
    path.push_back((path.empty() ? "" : path.back()) + row["name"].String() + ";");
    if (row["name"].String() == function) paths.push_back(path.back());
  }
  return paths;
}

void CheckPaths(const Json& summary, const std::string& function, const std::string& pattern) {
  const Strings paths = PathsTo(summary, function);
  CAPTURE(function);
  CHECK(!paths.empty());
  for (const std::string& path : paths) CHECK_THAT(path, Catch::Matchers::Matches(pattern));
}

TEST_CASE("Without frame pointers, the hot function gets its share and every stack reaches main") {
  if (!CanSample()) return;
  const Shell shell;
  const Json summary = Sampled(shell, "--stacks stacked shares 30000");
  CHECK(std::abs(Total(summary, "work::Hot") / Total(summary, "work::Shares") - 0.75) < 0.08);
  CheckPaths(summary, "work::Burn", "_start;.*;main;work::Shares;work::(Hot|Cold<char>);work::Burn;");
  const Json& inlined = summary["functions"].At(0);
  CHECK(inlined["name"].String() == "work::Burn");
  CHECK(inlined["module"].String() == "stacked");
  CHECK(inlined["file"].String().ends_with("tests/targets/stacks/burn.hpp"));
  CHECK(Contains(shell.Output("sed -n " + inlined["line"].Text() + "p '" + inlined["file"].String() + "'"), "asm"));

  const Json inside = shell.Summary("capture.sgpt --match Chill");
  // A sample at the very edge of a span may fall on either side.
  CHECK(Total(summary, "work::Cold<char>") - Total(inside, "work::Cold<char>") < 4);
  CHECK(inside["stacks"]["samples"].Real() - Total(inside, "work::Cold<char>") < 8);
  shell.Output("ludus-prof convert capture.sgpt -o capture.json");
  CHECK(shell.Summary("capture.json")["functions"].Text() == summary["functions"].Text());
  CHECK_THAT(shell.Output("ludus-prof summarize capture.sgpt --tree --top 3"),
             Catch::Matchers::Matches(R"([^]*  main\n[^\n]*  work::Shares\n[^\n]*  work::Hot\n[^]*)"));
}

TEST_CASE("Inlined code can count as its caller's") {
  if (!CanSample()) return;
  const Json hottest = Sampled(Shell(), "--stacks --no-inline stacked deep")["functions"].At(0);
  CHECK(hottest["name"].String() == "work::Hot");
  CHECK(hottest["file"].String().ends_with("stacked.cpp"));
}

TEST_CASE("Stacks follow threads, dlopen, signals, the vDSO, fork and exec") {
  if (!CanSample()) return;
  const Shell shell;
  const Json summary =
      Sampled(shell, R"sh(--stacks "$(command -v stacked)" family "$(command -v stacked)-plugin.so")sh");
  CheckPaths(summary, "work::InThread", R"([^\[].*)");
  for (const char* function : {"InPlugin", "work::InHandler", "work::InFork"})
    CheckPaths(summary, function, "_start;.*;main;work::Family;.*");
  CheckPaths(summary, "work::Shares", "_start;.*;main;work::Shares;");
  CHECK(summary["functions"].Named("InPlugin")["module"].String() == "stacked-plugin.so");
  for (const Json& row : summary["functions"].Items()) {
    if (row["module"].Text() == R"("[vdso]")") CheckPaths(summary, row["name"].String(), R"([^\[].*)");
  }
  CHECK(Total(summary, "work::ReadsClock") > 20);
}

TEST_CASE("A stack deeper than its copy is marked") {
  if (!CanSample()) return;
  const Shell shell;
  const Json cut = Sampled(shell, "--stacks stacked deep");
  CheckPaths(cut, "work::Hot", R"(\[stack cut short\];(work::Descend;)+work::Hot;)");
  CHECK(cut["stacks"]["cut_short"].Real() >= Total(cut, "work::Hot"));
  CHECK(Contains(shell.Output("ludus-prof summarize capture.sgpt"), "--stack-size"));
  CheckPaths(Sampled(shell, "--stacks --stack-size 64K stacked deep"), "work::Hot",
             "_start;.*;main;(work::Descend;){161}work::Hot;");
}

TEST_CASE("Frame pointers give the same paths, at the frequency asked for") {
  if (!CanSample()) return;
  const Shell shell;
  const Json summary = Sampled(shell, "--stacks=fp --frequency 500 stacked-fp shares 10000");
  CheckPaths(summary, "work::Burn", ".*main;work::Shares;work::(Hot|Cold<char>);work::Burn;");
  CHECK(std::abs(summary["stacks"]["samples"].Int() - 100) < 50);
  CHECK(summary["runs"].At(0)["settings"]["stacks"].String() == "fp");
}

TEST_CASE("A stripped program gives offsets, until its debug file is found by build id") {
  if (!CanSample()) return;
  const Shell shell;
  shell.Output(R"sh(set -e; program=$(command -v stacked); strip -o bare "$program"
    id=$(readelf -n bare | sed -n 's/.*Build ID: //p'); mkdir -p {right,wrong}/.build-id/${id:0:2}
    objcopy --only-keep-debug --compress-debug-sections "$program" right/.build-id/${id:0:2}/${id:2}.debug
    cp "$program-fp" wrong/.build-id/${id:0:2}/${id:2}.debug
    echo bare+$(printf %#x 0x$(nm -C "$program" | awk '/ work::Hot\(int\)$/ {print $1}')) | tr -d '\n' >hot)sh");
  shell.Output("LUDUS_PROF_DEBUG_PATH=wrong ludus-prof record -q --stacks ./bare shares 10000");
  CHECK(Total(shell.Summary("capture.sgpt"), shell.Read("hot")) > 20);
  shell.Output("LUDUS_PROF_DEBUG_PATH=wrong:right ludus-prof record -q --stacks ./bare shares 10000");
  CheckPaths(shell.Summary("capture.sgpt --tree"), "work::Burn", ".*;main;work::Shares;.*");

  // The client makes its cache before it asks anyone, and this server is only a folder.
  shell.Output(
      "DEBUGINFOD_URLS=file://$PWD/right DEBUGINFOD_CACHE_PATH=$PWD/cache LD_DEBUG=files LD_DEBUG_OUTPUT=loads "
      "ludus-prof record -q --stacks ./bare shares 1000; test ! -e cache && grep -q libdw loads.*");
  CHECK(shell.Run("rm loads.*; LD_DEBUG=files ludus-prof record -q true 2>&1 | grep -c libdw").out == "0\n");
}

TEST_CASE("Generated code is named by its runtime's map") {
  if (!CanSample()) return;
  const Shell shell;
  shell.Write("spin.js", R"(function spin(n) { let x = 0; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }
    for (const start = process.cpuUsage(); process.cpuUsage(start).user < 300000;) spin(1e6);
    console.log(process.pid);)");
  shell.Output("pid=$(ludus-prof record -q --stacks node --perf-basic-prof spin.js) && rm /tmp/perf-$pid.map");
  const Json summary = shell.Summary("capture.sgpt --tree");
  const Json& hottest = summary["functions"].At(0);
  CHECK(hottest["module"].String() == "[jit]");
  CHECK(Contains(hottest["name"].String(), "spin.js"));
  CheckPaths(summary, hottest["name"].String(), ".*node::Start.*");
}

TEST_CASE("Attaching samples a running program, a killed recorder leaves its samples, and a stalled one counts") {
  if (!CanSample()) return;
  const Shell shell;
  shell.Output(R"sh(set -e; cp "$(command -v stacked)" gone
    taskset -c $(taskset -pc $$ | grep -o '[0-9]*$') ./gone serve & target=$!; trap 'touch stop; wait' EXIT
    await() { for _ in $(seq 600); do "$@" && return; sleep 0.05; done; return 1; }
    has() { ludus-prof summarize $1 --format json 2>/dev/null | jq -e "$2" >/dev/null; }
    await grep -q gone /proc/$target/comm; rm gone
    ludus-prof record -q --stacks --pid $target -o killed.sgpt & recorder=$!
    await has killed.sgpt '.stacks.samples > 100'; kill -KILL $recorder; wait $recorder || true
    ludus-prof record -q --stacks --stack-size 64K --pid $target -o stalled.sgpt 2>warnings & recorder=$!
    await has stalled.sgpt .stacks; kill -STOP $recorder
    ticks() { awk '{print $14 + $15}' /proc/$target/stat; }; goal=$(($(ticks) + 50))
    passed() { test $(ticks) -gt $goal; }; await passed
    kill -CONT $recorder; kill -TERM $recorder; wait $recorder)sh");
  const Json killed = shell.Summary("killed.sgpt --tree");
  CHECK(killed["defects"].Column("code") == Strings{"truncated"});
  CheckPaths(killed, "work::Cold<char>", "_start;.*;main;work::Serve;work::Cold<char>;");
  CheckPaths(killed, "work::Hot", R"([^\[].*)");
  CHECK(shell.Summary("stalled.sgpt")["defects"].Named("loss", "code")["count"].Int() > 50);
  CHECK(Contains(shell.Read("warnings"), "lost while recording: stack samples"));
}

TEST_CASE("Refused sampling is explained, and options that would do nothing are refused") {
  const Shell shell;
  shell.Output("record-target deny-perf ludus-prof record -q --stacks true");
  const Json summary = shell.Summary("capture.sgpt");
  CHECK(Contains(summary["unavailable"].Named("stacks")["reason"].String(), "seccomp"));
  CHECK(summary["stacks"].IsNull());
  for (const std::string options : {"--stacks=lbr", "--frequency 99", "--stacks --frequency 0",
                                    "--stacks=fp --stack-size 8K", "--stacks --stack-size 1M"}) {
    CAPTURE(options);
    CHECK(shell.Run("ludus-prof record " + options + " true").status == 2);
  }
}

// A trace in which `copy` is called from `Load` and from `Save`.
std::string WithSamples(int work_us, int under_load, int under_save, int in_draw) {
  std::string samples;
  for (const auto& [frame, count] : {std::pair(3, under_load), {5, under_save}, {6, in_draw}}) {
    for (int index = 0; index < count; ++index)
      samples += R"(,{"ph":"P","pid":1,"tid":1,"ts":1,"sf":)" + std::to_string(frame) + "}";
  }
  return R"({"traceEvents":[{"ph":"X","name":"Work","pid":1,"tid":1,"ts":0,"dur":)" + std::to_string(work_us) + "}" +
         samples +
         R"(],"stackFrames":{"1":{"name":"main"},"2":{"name":"Load","parent":1},"3":{"name":"copy","parent":2},
         "4":{"name":"Save","parent":1},"5":{"name":"copy","parent":4},"6":{"name":"Draw","parent":1}}})";
}

TEST_CASE("A regression names the functions that gained, and their callers") {
  const Shell shell;
  shell.Write("base.json", WithSamples(400'000, 100, 100, 200));
  shell.Write("head.json", WithSamples(4'000'000, 100, 400, 210));
  shell.Write("same.json", WithSamples(400'000, 100, 400, 210));
  shell.Write("none.json", WithSamples(400'000, 0, 0, 0));
  shell.Output("ludus-prof convert --baseline base.json -o baseline.sgpt");
  const auto gains = [&](const std::string& sides) {
    return Json::Parse(shell.Run("ludus-prof diff --format json " + sides).out)["functions"].Text();
  };
  const std::string expected = R"([{"name":"copy","module":null,"base_samples":200,"head_samples":500,)"
                               R"("gained_samples":300,"callers":["Save","main"],"file":null,"line":null,)"
                               R"("base_weight":200,"head_weight":500,"gained_weight":300}])";
  CHECK(gains("base.json head.json") == expected);
  CHECK(gains("baseline.sgpt head.json") == expected);
  CHECK(gains("base.json same.json") == "[]");
  CHECK(gains("none.json head.json") == "[]");
  CHECK(Contains(shell.Run("ludus-prof diff base.json head.json").out, "+300  copy < Save < main"));
  CHECK(Contains(shell.Run("ludus-prof diff base.json head.json --format markdown").out, "Functions that gained"));

  if (!CanSample()) return;
  shell.Write("budget.toml", "[[budget]]\nmatch = 'process.cpu'\nmax = '200ms'\n");
  const Json run =
      Json::Parse(shell
                      .Run("ludus-prof diff --format json --stacks=fp --rules budget.toml --runs 1 --warmup 0 --run "
                           "'stacked-fp shares 100' 'stacked-fp shares 25000'")
                      .out);
  CHECK(run["functions"].At(0)["callers"].At(0).String() == "work::Hot");
}

TEST_CASE("A function with a few samples is no measure of the machine's drift") {
  const Shell shell;
  shell.Write("base.json", WithSamples(400'000, 200, 200, 1));
  shell.Write("head.json", WithSamples(4'000'000, 200, 1000, 5));
  const Json gains = Json::Parse(shell.Run("ludus-prof diff --format json base.json head.json").out)["functions"];
  CHECK(gains.At(0)["name"].String() == "copy");
}

TEST_CASE("Functions are compared only if both sides were sampled alike") {
  if (!CanSample()) return;
  const Shell shell;
  shell.Output(R"(set -e; record() { ludus-prof record -q --stacks=fp "$@" stacked-fp shares 2000; }
    record -o base.sgpt; record --frequency 2000 -o often.sgpt; record --no-inline -o outlined.sgpt)");
  const auto page = [&](const std::string& head) {
    return shell.Run("ludus-prof diff --format html base.sgpt " + head).out;
  };
  CHECK(Contains(page("base.sgpt"), "Flame graph of functions"));
  for (const std::string head : {"often.sgpt", "outlined.sgpt"}) {
    const std::string html = page(head);
    CHECK((!Contains(html, "Flame graph of functions") && Contains(html, "functions are not compared")));
  }
}

TEST_CASE("What the recorder has read for one run is not in the next run's peak, and no samples are explained") {
  if (!CanSample()) return;
  const Shell shell;
  shell.Output("ludus-prof record -q --stacks --repeat 4 stacked shares 1000");
  const Json summary = shell.Summary("capture.sgpt");
  CHECK(summary["runs"].At(3)["peak_rss_bytes"].Int() < summary["runs"].At(0)["peak_rss_bytes"].Int() + (2 << 20));
  const Outcome brief = shell.Run("ludus-prof record --stacks --frequency 1 true");
  CHECK(Contains(brief.err, "stack samples: no thread ran") == shell.Summary("capture.sgpt")["stacks"].IsNull());
}

TEST_CASE("V8's profile chunks become samples, once") {
  const Shell shell;
  const std::string trace = "$FIXTURES/traces/v8-profile.json";
  const Json summary = shell.Summary(trace + " --tree");
  CHECK(summary["functions"].Named("parse").Text() ==
        R"({"name":"parse","self_samples":2,"total_samples":2,"module":null,"file":"file:///app/text.js",)"
        R"("line":22,"self_weight":2,"total_weight":2})");
  CHECK(PathsTo(summary, "parse") == Strings{"(anonymous) main.js:1;parse;"});
  CHECK(summary["stacks"]["samples"].Int() == 5);
  CHECK(shell.Summary(trace + " --match RunTask")["stacks"]["samples"].Int() == 2);
  shell.Output("ludus-prof convert " + trace + " | ludus-prof convert - -o again.json; grep -q timeDeltas again.json");
  CHECK(shell.Summary("again.json")["functions"].Text() == summary["functions"].Text());

  const std::optional<std::string> real = SharedPath("traces/chrome-real/chrome-116-devtools.json.zst");
  if (!real) return;
  const Json counted = shell.Parsed("zstdcat " + *real + R"( | jq '[.traceEvents[].args.data.cpuProfile // empty] |
    [.[].nodes[]? | select(.callFrame.functionName == "gamma").id] as $ids | [.[].samples[]?] |
    {all: length, gamma: map(select(IN($ids[]))) | length}')");
  const Json page = shell.Summary(*real);
  CHECK(page["stacks"]["samples"].Int() == counted["all"].Int());
  CHECK(page["functions"].Named("gamma")["self_samples"].Int() == counted["gamma"].Int());
}

TEST_CASE("A new range of addresses replaces just what it covers") {
  std::mt19937 random(6);
  trace::stacks::AddressRanges<int> ranges;
  std::array<int, 64> expected{};
  for (int value = 1; value < 300; ++value) {
    const std::size_t start = random() % expected.size();
    const std::size_t end = std::min(start + random() % 12, expected.size());
    ranges.Assign(start, end, value);
    std::fill(expected.begin() + start, expected.begin() + end, value);
    std::array<int, 64> found{};
    for (std::size_t at = 0; at < found.size(); ++at) found.at(at) = ranges.Find(at) != nullptr ? *ranges.Find(at) : 0;
    REQUIRE(found == expected);
  }
}

}  // namespace
}  // namespace ludus::test
