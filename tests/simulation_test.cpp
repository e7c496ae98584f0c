// Instruction counts under the real Valgrind, and the gate on them.

#include <map>
#include <regex>
#include <sstream>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace ludus::test {
namespace {

constexpr const char* kBaseline =
    "ludus-prof record -q --simulate -o - -- counted $MODE | ludus-prof convert --baseline - -o baseline.sgpt";

std::int64_t OwnCount(const Json& summary, const std::string& function) {
  return summary["functions"].Named(function)["self_weight"].Int();
}

// By the function's name up to its parameters. One function has a line for each file that it has code from.
std::map<std::string, std::int64_t> Annotated(const Shell& shell, const std::string& arguments) {
  const std::regex row(R"( *([0-9,]+) +[^ :]+:([A-Za-z_]\w*)(\(.*\))?( \[.*\])?)");
  std::istringstream lines(shell.Output("callgrind_annotate --auto=no --threshold=100 --show-percs=no " + arguments));
  std::map<std::string, std::int64_t> counts;
  std::smatch match;
  for (std::string line; std::getline(lines, line);) {
    if (std::regex_match(line, match, row))
      counts[match[2]] += std::stoll(std::regex_replace(match[1].str(), std::regex(","), ""));
  }
  return counts;
}

TEST_CASE("a simulated run has instructions by function, with callers, and no times") {
  const Shell shell;
  shell.Output("ludus-prof record -q --simulate --tag commit=abc -- counted");
  const Json summary = shell.Summary("capture.sgpt --top 0");
  const Json& run = summary["runs"].At(0);
  for (const char* key : {"wall_ns", "user_ns", "system_ns", "peak_rss_bytes"}) CHECK(run[key].IsNull());
  CHECK(run["tags"]["commit"].String() == "abc");
  for (const char* key : {"compiler", "libc", "cpu_features", "valgrind"}) CHECK(!run["machine"][key].String().empty());
  CHECK(Contains(summary["unavailable"].Text(), "simulated processor"));
  std::int64_t sum = 0;
  for (const Json& function : summary["functions"].Items()) sum += function["self_weight"].Int();
  CHECK(sum == summary["counters"].Named("instructions")["increase"].Int());
  CHECK(static_cast<double>(OwnCount(summary, "Collide")) == Approx(4 * OwnCount(summary, "Solve")).epsilon(0.001));
  CHECK(Contains(shell.Output("ludus-prof convert capture.sgpt --to folded"),
                 "main;Frames;Solve " + std::to_string(OwnCount(summary, "Solve")) + "\n"));
}

TEST_CASE("each function's count equals callgrind_annotate's") {
  const Shell shell;
  const std::string options =
      GENERATE("", "--dump-instr=yes --collect-jumps=yes --cache-sim=yes", "--compress-strings=no --compress-pos=no");
  CAPTURE(options);
  shell.Output("valgrind -q --tool=callgrind --callgrind-out-file=out " + options + " counted");
  const Json summary = shell.Summary("out --top 0");
  CHECK(summary["format"].String() == "callgrind");
  CHECK(summary["defects"].Size() == 0);
  const std::map<std::string, std::int64_t> theirs = Annotated(shell, "--show=Ir out");
  for (const char* function : {"Solve", "Collide", "Frames", "main", "do_lookup_x", "_int_malloc"})
    CHECK(OwnCount(summary, function) == theirs.at(function));
  // With --inclusive, the first line of a function already holds its others.
  const std::string inclusive = "--show=Ir --inclusive=yes out | grep ':Frames(' | sed -n 1p";
  CHECK(summary["functions"].Named("Frames")["total_weight"].Int() == Annotated(shell, inclusive).at("Frames"));
  shell.Output("ludus-prof record -q --simulate -- counted");
  CHECK(OwnCount(shell.Summary("capture.sgpt"), "Solve") == theirs.at("Solve"));
}

TEST_CASE("the work before a fork or an exec is counted once") {
  const Shell shell;
  shell.Output("ludus-prof record -q --simulate -o alone.sgpt -- counted");
  shell.Output("ludus-prof record -q --simulate -o child.sgpt -- counted child");
  shell.Output("ludus-prof record -q --simulate -- sh -c '$(which counted) children; true'");
  const Json summary = shell.Summary("capture.sgpt --top 0");
  CHECK(OwnCount(summary, "Solve") == OwnCount(shell.Summary("alone.sgpt"), "Solve"));
  CHECK(OwnCount(summary, "InChild") == 2 * OwnCount(shell.Summary("child.sgpt --top 0"), "InChild"));
}

TEST_CASE("a committed baseline catches 1.5% more instructions from one run, and blames the function") {
  const Shell shell;
  const std::string mode = GENERATE("MODE=; ", "MODE=threads; ");
  const std::string rules = GENERATE("", "--exact-only");
  shell.Output(mode + kBaseline);
  const std::string gate = " $MODE | ludus-prof diff --format json " + rules + " baseline.sgpt -";
  const Outcome slower = shell.Run(mode + "ludus-prof record -q --simulate -o - -- counted-slower" + gate);
  CHECK(slower.status == 1);
  const Json report = Json::Parse(slower.out);
  CHECK(report["blame"].Text() == R"(["Solve"])");
  CHECK(report["findings"].Size() == 1);
  CHECK(report["net"]["change"].Real() == Approx(0.015).margin(0.001));
  CHECK(Contains(report["summary"].String(), "more instructions in all; Solve adds"));

  const std::string elsewhere =
      "mkdir -p a/longer/folder; cp $(which counted) a/longer/folder/renamed; "
      "export $(seq -f 'VARIABLE_%g=value' 100); (cd a; ludus-prof record -q --simulate -o - -- longer/folder/renamed "
      "$MODE)";
  CHECK(shell.Parsed(mode + elsewhere + " | ludus-prof diff --format json " + rules + " baseline.sgpt -")["verdict"]
            .String() == "unchanged");
}

TEST_CASE("diff --run --simulate needs one pair, and work that only moved passes") {
  const Shell shell;
  const Outcome slower = shell.Run("ludus-prof diff --run --simulate --format json counted counted-slower");
  CHECK(slower.status == 1);
  CHECK(slower.err.empty());
  CHECK(Json::Parse(slower.out)["runs"].Int() == 1);
  CHECK(Json::Parse(slower.out)["blame"].Text() == R"(["Solve"])");
  CHECK(shell.Run("ludus-prof diff --run --simulate --ignore Solve counted counted-slower").status == 0);
  CHECK(shell.Output("ludus-prof diff --run --simulate counted counted-moved").starts_with("unchanged"));
  CHECK(shell.Output("ludus-prof diff --run --simulate counted-slower counted").starts_with("improved"));
}

TEST_CASE("another toolchain is named, another machine is not, and a real run is refused") {
  const Shell shell;
  shell.Output("ludus-prof record -q --simulate -o base.json -- counted; ludus-prof record -q -o real.sgpt -- counted");
  const auto with_other = [&](const std::string& key) {
    return shell.Run("jq 'walk(if type == \"object\" and has(\"valgrind\") then ." + key +
                     " = \"other\" else . end)' base.json | ludus-prof diff --fail-inconclusive base.json -");
  };
  for (const std::string key : {"compiler", "libc", "cpu_features"})
    CHECK(Contains(with_other(key).err, "(" + key + ": "));
  CHECK(with_other("kernel").err.empty());
  CHECK(with_other("kernel").status == 0);
  const Outcome mixed = shell.Run("ludus-prof diff base.json real.sgpt");
  CHECK(mixed.status == 2);
  CHECK(Contains(mixed.err, "some runs were simulated"));
}

TEST_CASE("what Valgrind cannot do is a clear error") {
  const Shell shell;
  const Outcome missing = shell.Run("PATH=/nowhere $(which ludus-prof) record --simulate -- /bin/true");
  CHECK(missing.status == 125);
  CHECK(Contains(missing.err, "install the package valgrind"));
  CHECK(Contains(shell.Run("ludus-prof record --simulate --heap -- true").err, "cannot take --heap"));
  CHECK(shell.Files().empty());
#ifdef __x86_64__
  const Outcome unknown = shell.Run("ludus-prof record --simulate -- counted avx512");
  CHECK(unknown.status == 125);
  CHECK(Contains(unknown.err, "Valgrind does not know an instruction in main"));
#else
  Skip("an unknown instruction: the test has one only for x86-64");
#endif
}

TEST_CASE("cachegrind's file is read, and one that was cut short does not pass") {
  const Shell shell;
  shell.Output("valgrind -q --tool=cachegrind --cachegrind-out-file=out counted; head -n 500 out >cut");
  CHECK(shell.Summary("out")["defects"].Size() == 0);
  CHECK(shell.Summary("cut")["defects"].Column("code") == Strings{"truncated"});
  CHECK(shell.Run("ludus-prof diff out cut").status == 3);
}

TEST_CASE("a fork that Valgrind cannot see is reported") {
  const Shell shell;
  shell.Write("forks.c", "int fork(void), wait(void*);\nint main(void) { if (fork()) wait(0); return 0; }\n");
  const bool stripped = GENERATE(false, true);
  shell.Output(std::string("gcc -static forks.c") + (stripped ? " -s" : "") +
               "; ludus-prof record -q --simulate -- ./a.out");
  CHECK(Contains(shell.Summary("capture.sgpt")["unavailable"].Text(), "repeats its parent's") == stripped);
}

TEST_CASE("a head whose counts were lost does not pass") {
  const Shell shell;
  shell.Output(kBaseline);
  CHECK(shell.Run("ludus-prof record -q --simulate -- counted killed").status == 137);
  CHECK(Contains(shell.Summary("capture.sgpt")["unavailable"].Text(), "killed"));
  CHECK(shell.Run("ludus-prof diff baseline.sgpt capture.sgpt").status == 3);
}

}  // namespace
}  // namespace ludus::test
