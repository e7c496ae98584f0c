// diff, through the built program. Wherever a verdict is asserted, the traces are made up, so load cannot change it.

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <regex>

#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace ludus::test {
namespace {

// Frames of 10 ms that hold frame > (input, sim > (solver x 4, paths), render > (cull, draw), audio).
struct Game {
  std::map<std::string, double> slow{};
  int frames = 60;
  int solver_calls = 4;
  std::string solver = "solver";
  int new_span_us = 0;
  std::uint64_t bytes_a_frame = 50'000;
  int failures = 0;
  int score = 100;
  int gpu_ns = 2'000'000;
  unsigned seed = 1;

  [[nodiscard]] std::string Json() const {
    std::mt19937 random(seed);
    std::string events;
    double now = 0;
    const auto span = [&](const std::string& name, double self_us, const auto& inside) {
      const double begin = now;
      now += self_us * (slow.contains(name) ? slow.at(name) : 1) * (1 + static_cast<double>(random() % 100) / 1e4);
      inside();
      events += fmt::format(R"({{"ph":"X","name":"{}","pid":1,"tid":1,"ts":{},"dur":{}}},)", name, std::floor(begin),
                            std::floor(now) - std::floor(begin));
    };
    const auto leaf = [&](const std::string& name, double self_us) { span(name, self_us, [] {}); };
    const auto counter = [&](const std::string& name, const std::string& args) {
      events += fmt::format(R"({{"ph":"C","name":"{}","pid":1,"ts":{},"args":{{{}}}}},)", name, std::floor(now), args);
    };
    for (int frame = 0; frame < frames; ++frame) {
      span("frame", 500, [&] {
        leaf("input", 500);
        span("sim", 500, [&] {
          for (int call = 0; call < solver_calls; ++call) leaf(solver, 500);
          leaf("paths", 1500);
          if (new_span_us > 0) leaf("weather", new_span_us);
        });
        span("render", 500, [&] {
          leaf("cull", 1000);
          leaf("draw", 2500);
        });
        leaf("audio", 1000);
      });
      counter("Memory/heap",
              fmt::format(R"("AllocatedBytes":{},"FailureCount":{})", bytes_a_frame * (frame + 1), failures));
      counter("score", fmt::format(R"("value":{})", score));
      counter("GPU/Pass/shadows/DurationNanoseconds", fmt::format(R"("value":{})", gpu_ns));
    }
    events.pop_back();
    return "[" + events + "]";
  }
};

struct Report {
  int status;
  Json json;

  [[nodiscard]] const std::string& Verdict() const { return json["verdict"].String(); }
  [[nodiscard]] const Json& Metric(const std::string& name, const std::string& kind) const {
    const std::vector<Json>& all = json["metrics"].Items();
    return json["metrics"].At(std::find_if(all.begin(), all.end(),
                                           [&](const Json& metric) {
                                             return metric["name"].String() == name && metric["kind"].String() == kind;
                                           }) -
                              all.begin());
  }
};

Report Diff(const Shell& shell, const std::string& arguments) {
  const Outcome outcome = shell.Run("ludus-prof diff --format json " + arguments);
  INFO(outcome.err);
  REQUIRE_FALSE(outcome.out.empty());
  return {outcome.status, Json::Parse(outcome.out)};
}

Report Against(const Shell& shell, Game head, const std::string& options = "") {
  head.seed = 2;
  shell.Write("base.json", Game{}.Json());
  shell.Write("head.json", head.Json());
  return Diff(shell, "--frame-span frame base.json head.json " + options);
}

void CheckRefused(const Shell& shell, const std::string& arguments, const std::string& message) {
  const Outcome outcome = shell.Run("ludus-prof diff " + arguments);
  INFO(arguments << "\n" << outcome.err);
  CHECK(outcome.status == 2);
  CHECK(outcome.out.empty());
  CHECK(Contains(outcome.err, message));
}

TEST_CASE("one slower span is named, and its ancestors are not") {
  const Shell shell;
  const Report report = Against(shell, {.slow = {{"solver", 1.25}}});
  CHECK(report.status == 1);
  CHECK(report.Verdict() == "regressed");
  CHECK(report.json["design"].String() == "unpaired");
  CHECK(report.json["runs"].Int() == 1);
  CHECK(report.json["blame"].Text() == R"(["solver"])");
  REQUIRE(report.json["findings"].Size() == 1);
  const Json& finding = report.json["findings"].At(0);
  CHECK(finding["path"].String() == "frame > sim > solver");
  CHECK(finding["cause"].String() == "each_call");
  CHECK(std::abs(finding["added_ns"].Int() - 502'000) < 5000);
  CHECK(std::abs(report.Metric("solver", "span_typical")["change"].Real() - 0.25) < 0.005);
  const std::string text = shell.Run("ludus-prof diff base.json head.json").out;
  CHECK(text.starts_with("regressed: 5.0% slower in all; solver adds 30.1 ms a run\n"));
  CHECK(Diff(shell, "head.json base.json").Verdict() == "improved");
}

TEST_CASE("one run a side passes across formats and lengths, and claims no bound") {
  const Shell shell;
  const Report report = Against(shell, {.frames = 600});
  CHECK(report.Verdict() == "unchanged");
  CHECK(report.json["ruled_out"].Text() == "null");
  const Outcome outcome = shell.Run("ludus-prof convert base.json | ludus-prof diff - <(gzip -c base.json)");
  CHECK(outcome.status == 0);
  CHECK(Contains(outcome.out, "these runs give no measure of noise, and so no bound"));
}

TEST_CASE("more calls, new spans and new names are told apart") {
  const Shell shell;
  const Json calls = Against(shell, {.solver_calls = 6}).json["findings"];
  CHECK(calls.Column() == Strings{"solver"});
  CHECK(calls.At(0)["cause"].String() == "more_calls");
  CHECK(calls.At(0)["head_calls"].Int() == 360);

  const Report added = Against(shell, {.new_span_us = 800});
  CHECK(added.json["blame"].Text() == R"(["weather"])");
  CHECK(added.json["added"].Text() == R"(["weather"])");

  const Report renamed = Against(shell, {.solver = "constraints"});
  CHECK(renamed.Verdict() == "unchanged");
  CHECK(renamed.json["removed"].Text() == R"(["solver"])");
}

TEST_CASE("counters and GPU passes are judged by what they are") {
  const Shell shell;
  const Report more = Against(shell, {.bytes_a_frame = 51'000});
  CHECK(more.status == 1);
  CHECK(more.json["findings"].Column() == Strings{"Memory/heap.AllocatedBytes"});
  CHECK(more.Metric("Memory/heap.AllocatedBytes", "counter")["head"].Int() == 59 * 51'000);
  CHECK(Against(shell, {.failures = 1}).status == 1);
  CHECK(Against(shell, {.gpu_ns = 2'500'000}).json["blame"].Text() == R"(["shadows"])");

  const Report unknown = Against(shell, {.score = 50});
  CHECK(unknown.Verdict() == "unchanged");
  CHECK(unknown.Metric("score", "gauge")["verdict"].String() == "not_gated");
  shell.Write("rules.toml", "[[rule]]\nmatch = 'score'\ndirection = 'less-is-worse'\n");
  CHECK(Against(shell, {.score = 50}, "--rules rules.toml").status == 1);
  CHECK(Against(shell, {.score = 200}, "--rules rules.toml").Verdict() == "improved");
}

TEST_CASE("a GPU pass keeps its identity when it moves in the graph, and a new one is seen") {
  const Shell shell;
  const auto write = [&](const std::string& name, const Strings& passes) {
    std::string events;
    for (int frame = 0; frame < 10; ++frame) {
      for (const std::string& pass : passes) {
        events += fmt::format(
            R"({}{{"ph":"C","name":"GPU/Pass/{}/DurationNanoseconds","pid":2,"ts":{},"args":{{"value":900}}}})",
            events.empty() ? '[' : ',', pass, frame);
      }
    }
    shell.Write(name, events + "]");
  };
  write("base.json", {"Opaque [1:0:Raster]"});
  write("head.json", {"Bloom [1:0:Compute]", "Opaque [1:1:Raster]"});
  const Report report = Diff(shell, "base.json head.json");
  CHECK(report.Metric("Opaque", "gpu_time")["verdict"].String() == "unchanged");
  CHECK(report.json["added"].Text() == R"(["Bloom"])");
  CHECK(report.json["findings"].Column() == Strings{"gpu.frame"});
}

TEST_CASE("thresholds, ignores and budgets are obeyed") {
  const Shell shell;
  const Game slower{.slow = {{"paths", 1.07}}};
  CHECK(Against(shell, slower).status == 0);
  CHECK(Against(shell, slower, "--threshold 5%").json["blame"].Text() == R"(["paths"])");
  CHECK(Against(shell, slower, "--threshold 5 --threshold '* > sim > *=8%'").status == 0);
  shell.Write("rules.toml", "\xEF\xBB\xBFthreshold = '5%'\r\nignore = ['path*']\r\n");
  CHECK(Against(shell, slower, "--rules rules.toml").status == 0);

  shell.Write("rules.toml",
              "[[budget]]\nmatch = 'frame.p99'\nmax = '16.6ms'\n[[budget]]\nmatch = 'Memory/*.FailureCount'\nmax = 0\n"
              "[[budget]]\nmatch = 'draw'\nmax = '2ms'\n");
  const Report report = Against(shell, {}, "--rules rules.toml");
  CHECK(report.status == 1);
  CHECK(report.json["budgets"].Column("verdict") == Strings{"kept", "kept", "broken"});
  CHECK(report.json["budgets"].At(2)["rule"].String() == "rules.toml:8");
  CHECK(Against(shell, {.failures = 1}, "--rules rules.toml").json["budgets"].At(1)["verdict"].String() == "broken");
}

TEST_CASE("a mistake in the rules is an error with its line") {
  const Shell shell;
  shell.Write("a.json", Game{}.Json());
  const std::map<std::string, std::string> mistakes{
      {"\ntreshold = '5%'", "r.toml:2: there is no key 'treshold'"},
      {"threshold = 0.05", "r.toml:1: write a percentage"},
      {"\n\nthreshold = ", "r.toml:3: not valid TOML"},
      {"[rule]\nmatch = 'a'", "r.toml:1: write each rule under a line [[rule]]"},
      {"[[rule]]\nmatch = 'a'", "r.toml:1: this rule sets nothing"},
      {"[[rule]]\nkind = 'spam'\nignore = true", "r.toml:2: 'spam' is not a kind"},
      {"[[rule]]\nmatch = 'a'\ndirection = 'up'", "r.toml:3: 'up' is not a direction"},
      {"[[budget]]\nmatch = 'slover'\nmax = '1ms'", "r.toml:2: the budget for 'slover' matches no metric"},
      {"[[budget]]\nmatch = 'solver'\nmax = 16.6", "r.toml:2: the limit for frame > sim > solver must be a time"},
      {"[[budget]]\nmatch = 'solver'\nmax = 'lots'", "r.toml:3: a limit is a number"},
      {"[[budget]]\nmatch = 'solver'", "r.toml:1: this budget has no limit"},
      {"a" + std::string(600, '.'), "at most 500 dots"}};
  for (const auto& [text, message] : mistakes) {
    shell.Write("r.toml", text);
    CheckRefused(shell, "a.json a.json --rules r.toml", message);
  }
  CheckRefused(shell, "a.json a.json --rules ''", "--rules: the name is empty");
  CheckRefused(shell, "a.json a.json -o a.json", "both input and output");
}

TEST_CASE("damage is inconclusive, and nothing in common is an error") {
  const Shell shell;
  const std::string trace = Game{}.Json();
  shell.Write("whole.json", trace);
  shell.Write("torn.json", trace.substr(0, trace.size() - 30));
  shell.Write("other.json", R"([{"ph":"X","name":"else","pid":1,"tid":1,"ts":0,"dur":5}])");
  const Report report = Diff(shell, "whole.json torn.json");
  CHECK(report.status == 0);
  CHECK(report.Verdict() == "inconclusive");
  CHECK(Contains(report.json["warnings"].Text(), "the head has defects (truncated)"));
  CHECK(Diff(shell, "--fail-inconclusive whole.json torn.json").status == 3);
  CHECK(Diff(shell, "whole.json <(ludus-prof convert --baseline torn.json)").Verdict() == "inconclusive");
  CheckRefused(shell, "whole.json other.json", "no metric in common");
  CheckRefused(shell, "whole.json", "needs BASE and HEAD");
  CheckRefused(shell, "- - < whole.json", "only one side");
  CheckRefused(shell, "--duet whole.json whole.json", "--duet needs --run");
  shell.Run("ludus-prof record -q -o crash.sgpt -- sh -c 'ulimit -c 0; kill -SEGV $$'");
  CheckRefused(shell, "crash.sgpt crash.sgpt", "crashed with signal 11");
}

TEST_CASE("spans inside one that never ends keep their paths") {
  const Shell shell;
  const std::string open = R"(,{"ph":"B","name":"frame","pid":1,"tid":1,"ts":9e6},)"
                           R"({"ph":"X","name":"input","pid":1,"tid":1,"ts":9000100,"dur":500}])";
  std::string trace = Game{}.Json();
  shell.Write("open.json", trace.replace(trace.size() - 1, 1, open));
  const Report report = Diff(shell, "open.json open.json");
  CHECK(report.Verdict() == "unchanged");
  CHECK(report.Metric("input", "span_calls")["head"].Int() == 61);
  CHECK(report.Metric("frame", "span_calls")["head"].Int() == 60);
}

TEST_CASE("folders are paired in name order") {
  const Shell shell;
  shell.Output("mkdir base head empty");
  for (unsigned run = 1; run <= 11; ++run) {
    Game game{.slow = {{"draw", 1 + run / 5.0}}, .frames = 10, .seed = run};  // A drift that only pairing removes.
    shell.Write(fmt::format("base/{}.json", run), game.Json());
    game.slow["draw"] *= 1.05;
    game.seed += 100;
    shell.Write(fmt::format("head/run{:02}.json", run), game.Json());
  }
  const Report report = Diff(shell, "--paired base head");
  CHECK(report.json["design"].String() == "interleaved");
  CHECK(report.json["runs"].Int() == 11);
  CHECK(report.json["blame"].Text() == R"(["draw"])");
  CHECK(Diff(shell, "base head").Verdict() == "inconclusive");
  CheckRefused(shell, "--paired base head/run01.json", "cannot pair 11 runs");
  CheckRefused(shell, "base empty", "holds no traces");
}

TEST_CASE("a baseline is small, and gives the report of its capture") {
  const Shell shell;
  shell.Write("base.json", Game{.frames = 2000}.Json());
  shell.Write("head.json", Game{.slow = {{"cull", 1.3}}, .frames = 2000}.Json());
  const std::string cuts = " --frame-span frame --frames 10: ";
  shell.Output("ludus-prof convert --baseline base.json -o base.sgpt" + cuts + "&& ludus-prof validate base.sgpt");
  CHECK(shell.Read("base.sgpt").size() < 2000);
  const Report report = Diff(shell, "base.sgpt head.json" + cuts);
  CHECK(report.json["blame"].Text() == R"(["cull"])");
  CHECK(report.json.Text() == Diff(shell, "base.json head.json" + cuts).json.Text());
  CHECK(shell.Run("ludus-prof convert --baseline base.json -o small.json").status == 2);
}

TEST_CASE("a span's name stays text in every report") {
  const Shell shell;
  const std::string name = R"(<a href=\"x\">|&\u001b[2J\uffff)";
  shell.Write("base.json", Game{.solver = name}.Json());
  shell.Write("head.json", Game{.slow = {{name, 2}}, .solver = name}.Json());
  const auto report = [&](const std::string& format) {
    const Outcome outcome = shell.Run("ludus-prof diff base.json head.json --format " + format);
    CHECK(outcome.status == 1);
    CHECK_FALSE(Contains(outcome.out, "\x1b"));
    return outcome.out;
  };
  CHECK(Contains(report("text"), "in all; <a href"));
  CHECK(Contains(report("markdown"), "in all; &lt;a href"));
  CHECK(report("csv").starts_with("name,path,kind,unit,base,head,change,low,high,verdict"));
  shell.Write("junit.xml", report("junit"));
  shell.Write("failures.py",
              "import xml.etree.ElementTree as tree\nsuite = tree.parse('junit.xml').getroot()[0]\n"
              "print(suite.get('failures'), [case.get('name')[:22] for case in suite if case.findall('failure')])\n");
  CHECK(shell.Output("python3 failures.py") == "1 ['frame > sim > <a href=']\n");
  CHECK(shell.Run("ludus-prof summarize base.json --format junit").status == 2);
}

TEST_CASE("--run takes turns in the order of its seed, and prepares each run") {
  const Shell shell;
  const auto order = [&](int seed) {
    shell.Run(fmt::format(R"(rm -f log; ludus-prof diff --run --runs 8 --warmup 0 --seed {} --shell )"
                          R"(--prepare 'printf . >>log' 'printf b >>log' 'printf h >>log')",
                          seed));
    return shell.Read("log");
  };
  const std::string log = order(1);
  REQUIRE(log.size() == 32);
  for (std::size_t at = 0; at < log.size(); at += 8)
    CHECK((log.substr(at, 8) == ".b.h.h.b" || log.substr(at, 8) == ".h.b.b.h"));
  CHECK(order(1) == log);
  CHECK((order(2) != log || order(3) != log));
}

TEST_CASE("commands are split as a shell would, and no shell is started") {
  const Shell shell;
  shell.Write("show", "#!/bin/sh\nprintf '[%s]' \"$GREETING\" \"$@\" > words\n");
  const Outcome outcome = shell.Run(
      R"(chmod +x show; ludus-prof diff --run --runs 1 true "GREETING=hi ./show a\\ b 'c \" d' \"\" \$HOME ; x")");
  CHECK(shell.Read("words") == R"([hi][a b][c " d][][$HOME][;][x])");
  CHECK(Contains(outcome.err, "without --shell"));
  CheckRefused(shell, R"(--run true "echo 'a")", "is not closed");
  CheckRefused(shell, "--run true ' '", "a command is empty");
  CheckRefused(shell, "--run true no-such-program", "cannot run no-such-program");
  CheckRefused(shell, "--run true true --interval 0", "--interval");
}

TEST_CASE("a run that fails or is interrupted ends the comparison, and leaves nothing behind") {
  const Shell shell;
  shell.Output("mkdir scratch");
  const Outcome failed =
      shell.Run("TMPDIR=scratch ludus-prof diff --run --shell --save kept true 'echo no level file >&2; exit 7'");
  CHECK(failed.status == 2);
  CHECK(Contains(failed.err, "no level file\n"));
  CHECK(Contains(failed.err, "the head failed with exit status 7"));
  CheckRefused(shell, "--run true true --prepare false", "--prepare failed");

  const Outcome stopped = shell.Run(R"(TMPDIR=scratch ludus-prof diff --run --shell 'echo $$ >pid; exec sleep 60' true &
until [ -s pid ]; do sleep 0.01; done; kill $!; wait $!; echo $?; kill -0 $(cat pid) 2>/dev/null || echo gone)");
  CHECK(stopped.out == "2\ngone\n");
  CHECK(shell.Output("ls -A scratch; ls -A kept").empty());
}

TEST_CASE("a program without spans is gated on its process, and saved runs give the same report") {
  const Shell shell;
  const Report report =
      Diff(shell, "--run --save runs -e page-faults true 'dd if=/dev/zero of=/dev/null bs=32M count=1'");
  CHECK(report.status == 1);
  CHECK(report.json["runs"].Int() == 10);
  CHECK(report.json["looks"].Int() == 8);
  CHECK(report.Metric("process.peak_rss", "process")["verdict"].String() == "regressed");
  CHECK(Diff(shell, "runs/base.sgpt runs/head.sgpt").json.Text() == report.json.Text());
  CHECK(shell.Summary("runs/head.sgpt")["runs"].Size() == 10);
}

TEST_CASE("a duet runs both at once on one CPU") {
  const Shell shell;
  // Neither can end until the other has started.
  shell.Write("meet",
              "#!/bin/sh\ngrep Cpus_allowed_list /proc/self/status >$1.part; mv $1.part $1\n"
              "until [ -e $2 ]; do sleep 0.01; done\n");
  shell.Output("chmod +x meet");
  const Report report = Diff(shell, "--run --duet --runs 1 --warmup 0 --max-time 20s './meet a b' './meet b a'");
  CHECK(report.json["design"].String() == "duet");
  CHECK(shell.Read("a") == shell.Read("b"));
  CHECK(shell.Read("a").find_first_of(",-") == std::string::npos);
  CHECK_FALSE(Contains(report.json["warnings"].Text(), "multi-threaded"));
}

TEST_CASE("spans come from {trace}, and a trace that is torn or missing is no pass") {
  const Shell shell;
  const std::string trace = Game{}.Json();
  shell.Write("base.json", trace);
  shell.Write("head.json", Game{.slow = {{"paths", 1.05}}}.Json());
  shell.Write("torn.json", trace.substr(0, trace.size() - 30));
  shell.Write("rules.toml", "[[rule]]\nkind = 'process'\nignore = true\n[[rule]]\nkind = 'event'\nignore = true\n");
  const std::string base = "--rules rules.toml --run --runs 5 'cp base.json {trace}' ";
  CHECK(Diff(shell, base + "'cp head.json {trace}'").json["blame"].Text() == R"(["paths"])");
  CHECK(Diff(shell, base + "'cp base.json {trace}'").Verdict() == "unchanged");
  CHECK(Diff(shell, base + "'cp torn.json {trace}'").Verdict() == "inconclusive");
  CHECK(Diff(shell, base + "'true {trace}'").Verdict() == "inconclusive");
}

TEST_CASE("the sample game's slow system and extra allocation are found") {
  const Shell shell;
  const Report duet = Diff(shell,
                           "--run --duet --runs 10 --per-span cpu --frame-limit 20 'sample-game --frames 9999' "
                           "'sample-game --frames 9999 --slow Solver=300'");
  CHECK(duet.json["blame"].At(0).String() == "Solver");
  CHECK(duet.Metric("Solver", "span_cpu")["head"].Int() > 2 * duet.Metric("Solver", "span_cpu")["base"].Int());
  CHECK(Contains(duet.json["warnings"].Text(), "multi-threaded (3 threads)"));

  shell.Output("ludus-prof record -q -o base.sgpt -- sample-game --frames 20");
  shell.Output("ludus-prof record -q -o head.sgpt -- sample-game --frames 20 --extra-allocation 2");
  const Report single = Diff(shell, "base.sgpt head.sgpt");
  CHECK(single.status == 1);
  CHECK(single.json["findings"].Named("Memory/physics.AllocatedBytes")["change"].Real() > 0.019);
}

TEST_CASE("--max-time, --duration and --self-check") {
  const Shell shell;
  const Report hurried = Diff(shell, "--run --max-time 1ms --duration 20ms 'sleep 60' 'sleep 60'");
  CHECK(hurried.json["runs"].Int() == 1);
  CHECK(Contains(hurried.json["warnings"].Text(), "--max-time ended the runs after 1 pair"));
  // The size takes whichever form this machine's noise calls for.
  const std::string checked = shell.Run("ludus-prof diff --self-check --runs 5 true").out;
  CHECK(std::regex_search(checked, std::regex(R"(This machine can detect (\+[0-9.]+%|[0-9.]+ times|no change) in )")));
}

}  // namespace
TEST_CASE("what cannot be judged does not pass") {
  const Shell shell;
  const auto write = [&](const char* name, const char* domain, int bytes) {
    shell.Write(
        name,
        fmt::format(
            R"([{{"ph":"X","name":"work","ts":0,"dur":1000}},{{"ph":"C","name":"slots","ts":0,"args":{{"value":0}}}},)"
            R"({{"ph":"C","name":"slots","ts":1,"args":{{"value":100}}}},)"
            R"({{"ph":"C","name":"Memory/{0}","ts":0,"args":{{"AllocatedBytes":0}}}},)"
            R"({{"ph":"C","name":"Memory/{0}","ts":9,"args":{{"AllocatedBytes":{1}}}}}])",
            domain, bytes));
  };
  write("base", "FreeList", 1000);
  write("doubled", "FreeList", 2000);
  write("other", "Fresh", 1000);
  shell.Write("floor.toml", "[[budget]]\nmatch = 'slots'\nmin = 10\n");
  const auto diff = [&](const std::string& arguments) {
    return shell.Parsed("ludus-prof diff --format json " + arguments);
  };
  CHECK(shell.Run("ludus-prof diff base doubled").status == 1);
  const Report renamed = Diff(shell, "base other");
  CHECK((renamed.status == 3 && renamed.Verdict() == "inconclusive"));
  CHECK(renamed.json["metrics"].Named("Memory/Fresh.AllocatedBytes")["verdict"].String() == "inconclusive");
  CHECK(diff("base base --rules floor.toml")["budgets"].At(0)["verdict"].String() == "inconclusive");
  for (const std::string cut : {"--match Typo", "--thread Typo"}) {
    CHECK(Contains(shell.Run("ludus-prof diff base base " + cut).err, "leave nothing"));
  }
  shell.Output(R"(ludus-prof diff --run --runs 1 --save runs 'A=1 printenv A' 'A=1 printenv A' || [ $? = 1 ])");
  CHECK(shell.Summary("runs/head.sgpt")["runs"].At(0)["command"].Text() == R"(["printenv","A"])");
  const Outcome stopped =
      shell.Run("ludus-prof diff --run --runs 1 --duration 50ms --format json 'sleep 100' 'sleep 200'");
  CHECK(Contains(Json::Parse(stopped.out)["warnings"].Text(), "stopped before their end"));
}

}  // namespace ludus::test
