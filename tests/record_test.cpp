#include <unistd.h>

#include "libtrace/record/counters/scaled_count.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/figures.hpp"
#include "tests/support/shell.hpp"

using namespace ludus::test;

namespace {

constexpr std::int64_t kMiB = 1 << 20;

// Where the kernel allows no counting, the event must be there as unavailable instead.
bool WasCounted(const Json& summary, const std::string& event) {
  const bool counted = Contains(summary["counters"].Text(), '"' + event + '"');
  CHECK(counted != Contains(summary["unavailable"].Text(), '"' + event + '"'));
  return counted;
}

}  // namespace

TEST_CASE("a run's outcome is stored and passed on") {
  const Shell shell;
  const Outcome exited = shell.Run("ludus-prof record --label first --note 'a remark' -- sh -c 'echo out; exit 3'");
  CHECK((exited.status == 3 && exited.out == "out\n" && Contains(exited.err, "exit status 3")));
  const Json run = shell.Summary("capture.sgpt")["runs"].At(0);
  CHECK(run["command"].Text() == R"(["sh","-c","echo out; exit 3"])");
  CHECK((run["exit_code"].Int() == 3 && run["signal"].IsNull() && run["note"].String() == "a remark"));
  CHECK((run["wall_ns"].Int() > 0 && run["peak_rss_bytes"].Int() > 0 && run["machine"].Has("kernel")));

  CHECK(shell.Run("ulimit -c 0; ludus-prof record sh -c 'kill -SEGV $$'").status == 139);
  const Json crashed = shell.Summary("capture.sgpt");
  CHECK((crashed["runs"].At(0)["signal"].Int() == 11 && crashed["runs"].At(0)["exit_code"].IsNull()));
  CHECK(DefectCodes(crashed).empty());
  CHECK(shell.Summary("capture.sgpt.old")["runs"].Column("label") == Strings{"first"});
}

TEST_CASE("a recording that cannot start costs no earlier capture") {
  const Shell shell;
  shell.Write("capture.sgpt", "precious");
  CHECK(shell.Run("ludus-prof record -- no-such-program").status == 127);
  CHECK(shell.Run("ludus-prof record -- ./capture.sgpt").status == 126);
  CHECK(shell.Run("ludus-prof record -e cycels -- touch ran").status == 125);
  CHECK(shell.Run("ludus-prof record -o missing/x.sgpt -- touch ran").status == 125);
  CHECK(shell.Run("record-target deny-perf ludus-prof record --require-events -- touch ran").status == 125);
  CHECK(shell.Run("ludus-prof record").status == 2);
  CHECK(shell.Files() == Strings{"capture.sgpt"});
}

TEST_CASE("counters follow threads and children, as series") {
  const Shell shell;
  shell.Output(
      "ludus-prof record -e task-clock,cycles -e BR_MISP_RETIRED:ALL_BRANCHES --interval 5ms -- record-target burn");
  const Json summary = shell.Summary("capture.sgpt");
  CHECK(summary["runs"].At(0)["user_ns"].Int() + summary["runs"].At(0)["system_ns"].Int() >= 295'000'000);
  WasCounted(summary, "cycles");
  WasCounted(summary, "BR_MISP_RETIRED:ALL_BRANCHES");
  if (!WasCounted(summary, "task-clock")) return Skip("task-clock cannot be counted here");
  const Json& clock = summary["counters"].Named("task-clock");
  CHECK((clock["behaviour"].String() == "cumulative" && clock["unit"].String() == "ns"));
  CHECK((clock["first"].Int() == 0 && clock["last"].Int() >= 250'000'000 && clock["count"].Int() > 5));
}

TEST_CASE("memory is that of the whole tree, under one timestamp") {
  const Shell shell;
  shell.Output("ludus-prof record --pss -- record-target hold");
  const Json summary = shell.Summary("capture.sgpt");
  for (const std::string figure : {"Resident", "Anonymous", "PeakResident", "Proportional"}) {
    const std::int64_t most = summary["counters"].Named("Memory/process." + figure + "Bytes")["max"].Int();
    CHECK((most >= 63 * kMiB && most < 80 * kMiB));
  }
  CHECK(summary["runs"].At(0)["peak_rss_bytes"].Int() >= 64 * kMiB);
  const Json snapshot =
      shell.Parsed("ludus-prof convert capture.sgpt --to chrome-json")["traceEvents"].Named("Memory/process");
  CHECK((snapshot["args"].Has("FileBytes") && snapshot["args"].Has("SwapBytes")));
}

TEST_CASE("orphaned descendants are measured, and end with a run that is cut short") {
  const Shell shell;
  shell.Output("ludus-prof record -- sh -c '(record-target hold &) | cat; (record-target burn &) | cat; sleep 0.2'");
  const Json summary = shell.Summary("capture.sgpt");
  CHECK(summary["counters"].Named("Memory/process.ResidentBytes")["max"].Int() >= 63 * kMiB);
  CHECK(summary["runs"].At(0)["user_ns"].Int() + summary["runs"].At(0)["system_ns"].Int() >= 295'000'000);
  shell.Run(
      "ludus-prof record --duration 1s -- sh -c '(sleep 200 & echo $! >orphan); sleep 200 & echo $! >child; wait'");
  CHECK(shell.Output("for pid in $(cat orphan child); do test -e /proc/$pid && echo alive || echo gone; done") ==
        "gone\ngone\n");
  CHECK(shell.Run("ludus-prof record -o - -- sleep 200 | head -c 1").status == 125);
}

TEST_CASE("without permission to count, it says so and records the rest") {
  const Shell shell;
  shell.Output("record-target deny-perf ludus-prof record -- sleep 0.05");
  const Json denied = shell.Summary("capture.sgpt");
  CHECK(Contains(denied["unavailable"].Named("task-clock")["reason"].String(), "seccomp"));
  CHECK(denied["counters"].Named("Memory/process.PeakResidentBytes")["max"].Int() > 0);
  const Json events = shell.Parsed("record-target deny-perf ludus-prof list events --format json")["events"];
  CHECK(events.Named("page-faults")["status"].String() == "unavailable");

  const std::string as_user = geteuid() == 0 ? "setpriv --reuid 65534 --regid 65534 --clear-groups " : "";
  shell.Output("cp \"$(command -v ludus-prof)\" tool; " + as_user + "./tool record -o - -- sleep 0.05 >user.sgpt");
  const Json user = shell.Summary("user.sgpt");
  CHECK(user["runs"].At(0)["exit_code"].Int() == 0);
  // Outside the kernel this event would read zero, which is a lie about a program that sleeps.
  if (!WasCounted(user, "context-switches")) return Skip("only root can count context-switches here");
  CHECK(user["counters"].Named("context-switches")["last"].Int() > 0);
}

TEST_CASE("repeats, warm-ups, a time limit and a byte budget") {
  const Shell shell;
  const Outcome outcome = shell.Run("ludus-prof record --repeat 3 --warmup 2 --byte-budget 500 -- sh -c 'printf x'");
  CHECK(outcome.out == "xxxxx");
  CHECK((Contains(outcome.err, "--byte-budget") &&
         outcome.err.find("--byte-budget") == outcome.err.rfind("--byte-budget")));
  const Json summary = shell.Summary("capture.sgpt");
  CHECK(summary["runs"].Size() == 3);
  CHECK(Measurements(shell.Summary("<(ludus-prof convert capture.sgpt --to chrome-json)")) == Measurements(summary));
  CHECK(shell.Run("ludus-prof record --duration 50ms -o limited.json -- sleep 200").status == 143);
  CHECK(shell.Summary("limited.json")["runs"].At(0)["signal"].Int() == 15);
}

TEST_CASE("a capture can go down a pipe, and the program's output steps aside") {
  const Shell shell;
  shell.Write("Makefile", "all:\n\t@echo built\n");
  const Outcome outcome = shell.Run(
      "ludus-prof record -o - -- make | ludus-prof convert - --to chrome-json | jq -r '.traceEvents[].ph' | grep "
      "'[CMX]' | sort -u");
  CHECK((outcome.status == 0 && outcome.out == "C\nM\nX\n" && Contains(outcome.err, "built")));
}

TEST_CASE("an interrupt reaches the program once, whether sent to the group or to the recorder") {
  const Shell shell;
  for (const std::string group : {"-", ""}) {
    const Outcome outcome = shell.Run(
        "set -m; rm -f ready; ludus-prof record --repeat 5 -- record-target count-interrupts & "
        "until [ -e ready ] || ((SECONDS > 60)); do sleep 0.01; done; kill -INT -- " +
        group + "$!; wait $!");
    CHECK(outcome.status == 1);
    const Json summary = shell.Summary("capture.sgpt");
    CHECK((summary["runs"].Size() == 1 && DefectCodes(summary).empty()));
  }
}

TEST_CASE("a killed recorder or a full disk leaves what was written") {
  const Shell shell;
  shell.Output(
      "set -m; ludus-prof record -- sleep 200 & "
      "until [ \"$(grep -ao SRECevts capture.sgpt | wc -l)\" -ge 2 ] || ((SECONDS > 60)); do sleep 0.05; done; kill "
      "-KILL -- -$!");
  const Outcome full = shell.Run("(ulimit -f 2; exec ludus-prof record -o full.sgpt -- sleep 200) 2>&1 | cat");
  CHECK((full.status == 125 && Contains(full.out, "cannot write full.sgpt")));
  for (const char* capture : {"capture.sgpt", "full.sgpt"}) {
    const Json summary = shell.Summary(capture);
    CHECK(DefectCodes(summary) == "truncated");
    CHECK(summary["runs"].At(0)["exit_code"].IsNull());
    CHECK(summary["counters"].Named("Memory/process.ResidentBytes")["count"].Int() >= 1);
  }
}

TEST_CASE("a multiplexed counter is scaled stretch by stretch") {
  ludus::trace::ScaledCount count;
  CHECK(!count.Update({0, 10, 0}));
  CHECK((count.Update({100, 20, 10}) && count.estimate() == 200 && count.IsScaled()));
  CHECK(!count.Update({100, 30, 10}));
  CHECK((count.Update({105, 40, 15}) && count.estimate() == 220));
  CHECK((count.Finish({105, 55, 15}) && count.estimate() == 325));
  CHECK(!ludus::trace::ScaledCount().Finish({0, 10, 0}));
}
