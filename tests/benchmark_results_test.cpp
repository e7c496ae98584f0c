// The results of Google Benchmark and hyperfine: reading those of the real harnesses, and the gate on them.

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace ludus::test {
namespace {

const std::string kHarness = "harness --benchmark_min_time=0.005 ";
const std::string kGoogle = "$FIXTURES/traces/google-benchmark.json";
const std::string kHyperfine = "$FIXTURES/traces/hyperfine.json";

// Compares a file with what a jq filter makes of it.
Outcome AgainstEdited(const Shell& shell, const std::string& file, const std::string& filter,
                      const std::string& options = "") {
  return shell.Run("jq '" + filter + "' " + file + " | ludus-prof diff --format json " + options + " " + file + " -");
}

std::string Scaled(const std::string& name, const std::string& factor) {
  return "(.benchmarks[] | select(.run_name == \"" + name + "\") | .real_time, .cpu_time) *= " + factor;
}

TEST_CASE("Google Benchmark's own medians are read, from repetitions or from aggregates, in every unit") {
  const Shell shell;
  const std::string aggregates_only = GENERATE("false", "true");
  shell.Output(kHarness + "--benchmark_repetitions=3 --benchmark_out=out --benchmark_context=commit=abc " +
               "--benchmark_report_aggregates_only=" + aggregates_only + " '--benchmark_filter=Tiny|Mi|Sec'");
  const Json medians = shell.Parsed(
      "sed 's/-\\?NaN/null/' out | jq '[.benchmarks[] | select(.aggregate_name == \"median\") | "
      "{ns: 1, us: 1e3, ms: 1e6, s: 1e9}[.time_unit] as $ns | "
      "{name: .run_name, wall_ns: (.real_time * $ns), cpu_ns: (.cpu_time * $ns)}]'");
  const Json summary = shell.Summary("out");
  CHECK(summary["format"].String() == "google-benchmark");
  CHECK(summary["defects"].Size() == 0);
  REQUIRE(summary["benchmarks"].Column() ==
          Strings{"Tiny", "Micro/1000", "Micro/4000", "Milli/100000", "Second/50000"});
  for (const Json& benchmark : summary["benchmarks"].Items()) {
    for (const char* key : {"wall_ns", "cpu_ns"})
      CHECK(benchmark[key].Real() == Approx(medians.Named(benchmark["name"].String())[key].Real()).margin(0.001));
    CHECK(benchmark["repetitions"].Int() == 3);
  }
  CHECK(summary["counters"].Named("Micro/4000.steps")["last"].Real() == 4000);
  CHECK(summary["runs"].At(0)["tags"]["commit"].String() == "abc");
}

TEST_CASE("a benchmark that failed or was skipped is absent, with its reason") {
  const Shell shell;
  const Json summary = shell.Parsed(kHarness + "--benchmark_format=json | ludus-prof summarize --format json -");
  CHECK(summary["benchmarks"].Size() == 5);
  CHECK(summary["unavailable"].Named("the benchmark Fails")["reason"].String() == "it failed: it always fails");
  CHECK(shell.Summary(kGoogle)["unavailable"].Named("the benchmark Gpu")["reason"].String() ==
        "it was skipped: no device");
}

TEST_CASE("hyperfine's own figures are read") {
  const Shell shell;
  shell.Output("hyperfine -N -i --runs 4 --export-json out -n nap 'sleep 0.01' -n fails false");
  const Json theirs = Json::Parse(shell.Read("out"))["results"].At(0);
  const Json summary = shell.Summary("out");
  const Json& nap = summary["benchmarks"].Named("nap");
  CHECK(nap["wall_ns"].Real() == Approx(1e9 * theirs["median"].Real()));
  CHECK(nap["max_wall_ns"].Real() == Approx(1e9 * theirs["max"].Real()));
  CHECK(nap["cpu_ns"].Real() == Approx(1e9 * (theirs["user"].Real() + theirs["system"].Real())));
  CHECK(Contains(summary["unavailable"].Named("the benchmark fails")["reason"].String(), "4 of its 4 runs failed"));
}

TEST_CASE("results survive conversion, and a harness that was killed keeps those that it wrote") {
  const Shell shell;
  const std::string expected = shell.Summary(kGoogle)["benchmarks"].Text();
  const std::string convert = "ludus-prof convert " + kGoogle + " -o ";
  for (const std::string name : {"a.sgpt", "a.json", "a.pftrace"}) {
    shell.Output(convert + name);
    CHECK(shell.Summary(name)["benchmarks"].Text() == expected);
  }
  const Json torn = shell.Parsed("head -n 11 " + kGoogle + " | ludus-prof summarize --format json -");
  CHECK(torn["benchmarks"].Column() == Strings{"Hash", "Sort/8"});
  CHECK(torn["defects"].Column("code") == Strings{"truncated"});
}

TEST_CASE("a small benchmark is not excused by a large one") {
  const Shell shell;
  CHECK(Json::Parse(AgainstEdited(shell, kGoogle, ".").out)["verdict"].String() == "unchanged");
  shell.Output("jq '" + Scaled("Hash", "2") + "' " + kGoogle + " >head.json; mkdir base; cp " + kGoogle +
               " base/1; cp base/1 base/2; ludus-prof convert --baseline " + kGoogle + " -o baseline.sgpt");
  for (const std::string& base : {kGoogle, std::string("base"), std::string("baseline.sgpt")}) {
    const Outcome slower = shell.Run("ludus-prof diff --format json " + base + " head.json");
    CHECK(slower.status == 1);
    const Json report = Json::Parse(slower.out);
    CHECK(report["blame"].Text() == R"(["Hash"])");
    CHECK(report["findings"].At(0)["change"].Real() == Approx(1));
    CHECK(report["net"].IsNull());
  }
}

TEST_CASE("a benchmark on the wall clock is judged by it") {
  const Shell shell;
  const Outcome slower = AgainstEdited(shell, kGoogle, ".benchmarks[5].real_time *= 2");
  CHECK(slower.status == 1);
  CHECK(Json::Parse(slower.out)["findings"].At(0)["metric"].String() == "benchmark_wall");
  // One repetition of busy work may only have met a neighbour.
  CHECK(AgainstEdited(shell, kGoogle, ".benchmarks[0].real_time *= 2").status == 0);
}

TEST_CASE("a benchmark may be removed, but one that now fails does not pass") {
  const Shell shell;
  const Outcome removed = AgainstEdited(shell, kGoogle, "del(.benchmarks[0])", "--fail-inconclusive");
  CHECK(removed.status == 0);
  CHECK(Json::Parse(removed.out)["removed"].Text() == R"(["Hash"])");
  const Outcome failed =
      AgainstEdited(shell, kGoogle, R"(.benchmarks[0] += {error_occurred: true, error_message: "no input"})");
  CHECK(failed.status == 3);
  CHECK(Contains(Json::Parse(failed.out)["summary"].String(), "no input"));
  CHECK(AgainstEdited(shell, kHyperfine, ".results[0].exit_codes[1] = 1").status == 3);
  CHECK(AgainstEdited(shell, kGoogle, R"(.benchmarks[] |= (.name += "X" | .run_name += "X"))").status == 3);
}

TEST_CASE("a head whose harness died half way does not pass") {
  const Shell shell;
  CHECK(shell.Run("head -n 11 " + kGoogle + " | ludus-prof diff " + kGoogle + " -").status == 3);
}

TEST_CASE("a folder may hold a file for each harness") {
  const Shell shell;
  shell.Output("mkdir base; cp " + kGoogle + " " + kHyperfine + " base; cp -r base head");
  CHECK(shell.Run("ludus-prof diff --fail-inconclusive base head").status == 0);
  shell.Output("jq '" + Scaled("Hash", "2") + "' " + kGoogle + " >head/google-benchmark.json");
  CHECK(shell.Run("ludus-prof diff base head").status == 1);
}

TEST_CASE("benchmarks that share a name stay apart") {
  const Shell shell;
  shell.Output("jq '.results += .results' " + kHyperfine +
               " >twice; jq '.benchmarks |= [.[0], .[0] + {family_index: 1}, .[0]]' " + kGoogle + " >families");
  CHECK(shell.Summary("twice")["benchmarks"].Column() == Strings{"old/pack data", "old/pack data #2"});
  CHECK(shell.Summary("families")["benchmarks"].Column() == Strings{"Hash", "Hash #2"});
}

TEST_CASE("a harness whose results are not collected is not judged by its process") {
  const Shell shell;
  const std::string command = kHarness + "--benchmark_filter=Tiny";
  const Json report =
      shell.Parsed("ludus-prof diff --run --runs 5 --format json '" + command + "' 'SLOW=1 " + command + "'");
  CHECK(report["verdict"].String() == "inconclusive");
  CHECK(Contains(report["summary"].String(), "add --benchmark_out={trace}"));
}

TEST_CASE("a user counter is gated once a rule gives it a direction") {
  const Shell shell;
  shell.Write("gate.toml", "[[rule]]\nmatch = \"*.swaps\"\ndirection = \"more-is-worse\"\n");
  CHECK(AgainstEdited(shell, kGoogle, ".benchmarks[1,2].swaps = 24").status == 0);
  CHECK(AgainstEdited(shell, kGoogle, ".benchmarks[1,2].swaps = 14", "--rules gate.toml").status == 0);
  CHECK(AgainstEdited(shell, kGoogle, ".benchmarks[1,2].swaps = 24", "--rules gate.toml").status == 1);
}

TEST_CASE("hyperfine's results for two builds are compared, though their commands differ") {
  const Shell shell;
  const Outcome slower =
      AgainstEdited(shell, kHyperfine, R"(.results[0] |= (.command = "new/pack data" | .times[] *= 1.3))");
  CHECK(slower.status == 1);
  CHECK(Json::Parse(slower.out)["blame"].Text() == R"(["new/pack data"])");
  CHECK(Contains(slower.err, "each side has one benchmark"));
}

TEST_CASE("under diff --run a benchmark is judged by one iteration, and its harness's process is not gated") {
  const Shell shell;
  const std::string command = kHarness + "--benchmark_filter=Tiny --benchmark_out={trace}";
  const auto against = [&](const std::string& variable) {
    return shell.Run("ludus-prof diff --run --runs 10 --format json '" + command + "' '" + variable + "=1 " + command +
                     "'");
  };
  const Outcome slower = against("SLOW");
  CHECK(slower.status == 1);
  const Json report = Json::Parse(slower.out);
  CHECK(report["blame"].Text() == R"(["Tiny"])");
  CHECK(report["metrics"].Named("process.cpu")["verdict"].String() == "not_gated");
  CHECK(against("BROKEN").status == 3);
}

}  // namespace
}  // namespace ludus::test
