#include <unistd.h>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

// record --pid, and stats.

namespace ludus::test {
namespace {

// Starts a target as $target, and ends it however the script ends.
std::string With(const std::string& target, const std::string& script) {
  return "set -e; await() { for _ in $(seq 3000); do test \"$@\" && return; sleep 0.01; done; return 1; }\n" + target +
         " >target.out & target=$!; trap 'touch stop go; wait' EXIT; await -e ready\n" + script;
}

TEST_CASE("Attaching gives spans, and detaching leaves the process as it was") {
  const Shell shell;
  shell.Output(With("probed serve 2", R"(
    state() { ls /proc/$target/task; grep -E '^(Sig(Blk|Ign|Cgt)|TracerPid)' /proc/$target/status; }
    state >before
    ludus-prof record --pid $target --frame-limit 20 -o first.sgpt
    ludus-prof record --pid $target --frame-limit 5 -o second.sgpt
    ludus-prof record --pid $target -o third.sgpt & await -e third.sgpt; kill -TERM $!; wait $!
    await ! -e active
    state | cmp - before)"));
  for (const auto& [file, frames] : {std::pair("first.sgpt", 20), std::pair("second.sgpt", 5)}) {
    const Json summary = shell.Summary(file);
    CHECK(summary["frames"]["count"].Int() == frames);
    CHECK(summary["spans"].Column() == Strings{"Nested"});
    CHECK(summary["spans"].At(0)["count"].Int() >= 2 * frames);
    CHECK(summary["counters"].Named("pages.total")["count"].Int() == 1);
    CHECK(summary["counters"].Named("Memory/process.ResidentBytes")["last"].Int() > 0);
    CHECK(summary["runs"].At(0)["exit_code"].IsNull());
    CHECK(summary["defects"].Size() == 0);
  }
  CHECK(Contains(shell.Summary("third.sgpt")["runs"].At(0)["command"].Text(), "serve"));
}

TEST_CASE("One recording holds a probe, until it ends or dies") {
  const Shell shell;
  shell.Output(With("probed serve 100", R"(
    ludus-prof record --pid $target --buffer 192K --label 'boss fight' -o held.sgpt & holder=$!
    await -e active
    ludus-prof record --pid $target -o refused.sgpt 2>refusal || echo $? >status
    touch ask; await ! -e ask; sleep 0.05
    kill -KILL $holder; wait $holder || true
    ludus-prof record --pid $target --buffer 192K -o next.sgpt & holder=$!
    await -e next.sgpt; kill -KILL $holder; wait $holder || true
    await ! -e active
    ludus-prof record --pid $target --frame-limit 3 -o last.sgpt)"));
  CHECK(shell.Read("status") == "125\n");
  CHECK_THAT(
      shell.Read("refusal"),
      Catch::Matchers::Matches(
          R"([^]*label "boss fight", owner uid \d+ \(pid \d+\), started at 2\d+-.*Z, held for [\d.]+ seconds\n)"));
  CHECK(shell.Run("test -e refused.sgpt").status == 1);
  CHECK(shell.Read("target.out") == "held by boss fight\n");
  CHECK(shell.Summary("last.sgpt")["frames"]["count"].Int() == 3);
}

TEST_CASE("A killed recorder leaves its target running, and a capture that names the open spans") {
  const Shell shell;
  shell.Output(With("ludus-prof record -- sh -c 'echo $$ >pid; exec probed serve 1'", R"sh(
    until ludus-prof summarize capture.sgpt 2>/dev/null | grep Forever >/dev/null; do sleep 0.05; done
    kill -KILL $target; wait $target || true
    ludus-prof record --pid $(cat pid) --frame-limit 3 -o after.sgpt
    touch stop; await ! -e /proc/$(cat pid)/cwd)sh"));
  CHECK(shell.Summary("capture.sgpt")["unfinished"].At(0)["name"].String() == "Forever");
  CHECK(shell.Summary("after.sgpt")["frames"]["count"].Int() == 3);
}

TEST_CASE("A probe that cannot be recorded is listed with the reason, attached or launched") {
  const Shell shell;
  const auto lists = [&](const std::string& file, const std::string& words) {
    const std::string unavailable = shell.Summary(file)["unavailable"].Text();
    INFO(unavailable);
    CHECK((Contains(unavailable, "spans of process") && Contains(unavailable, words)));
    CHECK(!Contains(unavailable, "does not link"));
  };
  const std::string other_version = "another version; build it with the probe that came with this ludus-prof";
  shell.Output(With("probed foreign 1", R"(
    ludus-prof record --pid $target --per-span cpu --duration 50ms -o attached.sgpt
    ludus-prof stats --pid $target 2>refusal || true)"));
  lists("attached.sgpt", other_version);
  CHECK(Contains(shell.Read("refusal"), other_version));

  shell.Output(
      "ludus-prof record -o brief.sgpt -- sh -c 'LUDUS_PROBE_RECORDER=${LUDUS_PROBE_RECORDER}00 probed nest 1'");
  lists("brief.sgpt", other_version);

  shell.Output(R"sh(rm -f ready stop
    ludus-prof record -o unasked.sgpt -- env -u LUDUS_PROBE_RECORDER probed foreign 0 &
    writes() { grep -ao SRECevts unasked.sgpt | wc -l; }
    until [ -e ready ]; do sleep 0.01; done
    for ((enough = 2 * $(writes) + 4; $(writes) < enough; )); do sleep 0.05; done  # By then the recorder has searched.
    touch stop; wait)sh");
  lists("unasked.sgpt", "keep the variable LUDUS_PROBE_RECORDER");
}

TEST_CASE("Every thread is counted once, whether it came before the recorder or after") {
  const Shell shell;
  shell.Output(With("probed faults 2000",
                    "ludus-prof record -e page-faults --pid $target & await -e capture.sgpt; touch go; wait $!"));
  const Json summary = shell.Summary("capture.sgpt");
  if (Contains(summary["unavailable"].Text(), R"("name":"page-faults")")) {
    return Skip("this machine does not allow counting");
  }
  const std::int64_t faults = summary["counters"].Named("page-faults")["last"].Int();
  CHECK(faults >= 8000);
  CHECK(faults < 8500);
}

TEST_CASE("What cannot be attached to is a clear error") {
  const Shell shell;
  const auto refused = [&](const std::string& script, int status, const std::string& words) {
    const Outcome outcome = shell.Run(script);
    INFO(script << "\n" << outcome.err);
    CHECK(outcome.status == status);
    CHECK(Contains(outcome.err, words));
  };
  refused("ludus-prof record --pid 2147483647", 125, "no such process");
  refused("ludus-prof record --pid $$ -- true", 2, "only one");
  refused("ludus-prof record --pid $$ --repeat 2", 2, "--repeat");
  refused("ludus-prof record --buffer 1K -- true", 2, "96K");
  refused("ludus-prof stats --pid $$; exit", 2, "has no probe");
  refused("ludus-prof stats", 2, "either");
  CHECK(shell.Files().empty());
  if (geteuid() != 0) return Skip("only root can run the recorder as another user");
  refused("setpriv --reuid 65534 /proc/self/fd/3 record -o - --pid $$ 3<\"$(command -v ludus-prof)\"; exit", 125,
          "another user (uid 0)");
}

TEST_CASE("A run's average keeps its value, and a frame's decays") {
  const Shell shell;
  // Three frames of 10 ms. "early" runs in the first only, and once inside itself.
  shell.Write("trace.json", R"([
    {"ph":"i","name":"FrameMark","ts":0,"pid":1,"tid":1}, {"ph":"i","name":"FrameMark","ts":10000,"pid":1,"tid":1},
    {"ph":"i","name":"FrameMark","ts":20000,"pid":1,"tid":1}, {"ph":"i","name":"FrameMark","ts":30000,"pid":1,"tid":1},
    {"ph":"X","name":"early","ts":1000,"dur":2000,"pid":1,"tid":1}, {"ph":"X","name":"early","ts":1500,"dur":1000,"pid":1,"tid":1},
    {"ph":"X","name":"ai.late","ts":21000,"dur":1000,"pid":1,"tid":1}, {"ph":"X","name":"ai.late","ts":23000,"dur":3000,"pid":1,"tid":2}])");
  CHECK(shell.Output("ludus-prof stats trace.json --format csv") ==
        "kind,name,count,avg_ms,avg_frame_ms,max_ms,frame,prev_frame,max_frame,total\n"
        "block,early,2,1.900000,1.620000,2.000000,,,,\n"
        "block,ai.late,2,1.200000,0.400000,3.000000,,,,\n");
  CHECK(shell.Parsed("ludus-prof stats trace.json --match 'ai.*' --format json")["blocks"].Column() ==
        Strings{"ai.late"});
  CHECK(Contains(shell.Output("ludus-prof stats - --format markdown <trace.json"), "1.6200"));
  CHECK(shell.Parsed("grep -v FrameMark trace.json | ludus-prof stats - --format json")["blocks"]
            .At(0)["avg_frame_ms"]
            .IsNull());
}

TEST_CASE("Stats are read live, and a block may outlast a refresh") {
  const Shell shell;
  shell.Output(With("probed serve 2", R"(
    ludus-prof stats --pid $target --duration 400ms --format json -o once.json
    ludus-prof stats --pid $target --watch | head -1 >/dev/null
    await ! -e active
    ludus-prof stats --pid $target --watch --interval 200ms --match 'Hit*' --format json >watched.json & watcher=$!
    await -e active; touch hitch; await ! -e hitch; touch stop; wait $watcher)"));
  const Json once = Json::Parse(shell.Read("once.json"));
  CHECK(once["blocks"].Named("Nested")["avg_frame_ns"].Int() > 0);
  CHECK(once["tallies"].Named("draws")["prev_frame"].Int() == 3);
  CHECK(once["tallies"].Named("draws")["max_frame"].Int() == 3);
  const Json refreshes = shell.Parsed("jq -s . watched.json");
  REQUIRE(refreshes.Size() >= 2);
  const Json& blocks = refreshes.Items().back()["blocks"];
  CHECK(blocks.Column() == Strings{"Hitch"});
  CHECK(blocks.At(0)["max_ms"].Real() >= 500);
}

}  // namespace
}  // namespace ludus::test
