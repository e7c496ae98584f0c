#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

// A program runs as it would alone, and is supervised whatever becomes of the recorder's output.

namespace ludus::test {
namespace {

std::string Notices(const Shell& shell) { return shell.Summary("capture.sgpt")["unavailable"].Text(); }

// Records into a pipe that is full, and is not read until the program has gone. `meanwhile` has $recorder.
void RecordStalled(const Shell& shell, const std::string& options, const std::string& steps,
                   const std::string& meanwhile) {
  shell.Output(fmt::format(R"sh(set -e; rm -f pipe pid ready go; mkfifo pipe; exec 3<>pipe
    await() {{ for _ in $(seq 3000); do test "$@" && return; sleep 0.01; done; return 1; }}
    ludus-prof record {} -o - -- sh -c 'echo $$ >pid; exec strained spans=400000 say-ready {}' >pipe 3<&- &
    recorder=$!; exec 4<pipe 3<&-; trap 'touch go; cat <&4 >capture.sgpt; wait' EXIT
    await -e ready; sleep 0.3; {}
    await ! -e /proc/$(cat pid); date +%s%N >gone; sleep 0.5; kill -0 $recorder)sh",
                           options, steps, meanwhile));
}

TEST_CASE("A stalled reader holds up neither the time limit, nor signals, nor the wall clock") {
  const Shell shell;
  const auto check_run = [&](const std::string& ending) {
    const Json run = shell.Summary("capture.sgpt")["runs"].At(0);
    CHECK(run["exit_code"].Text() + " " + run["signal"].Text() == ending);
    CHECK(run["started_unix_ns"].Int() + run["wall_ns"].Int() <= std::stoll(shell.Read("gone")));
  };
  RecordStalled(shell, "--duration 2s", "await-go", "true");
  check_run("null 15");
  CHECK(Contains(Notices(shell), "the recorder was held up"));
  RecordStalled(shell, "", "await-go", "kill -HUP $recorder");
  check_run("null 1");
  RecordStalled(shell, "", "await-go", "touch go");
  check_run("0 null");
}

TEST_CASE("A recorder that was stopped as the program ended doubts its wall time") {
  const Shell shell;
  shell.Output(
      "ludus-prof record -- strained sleep-ms=50 stop-recorder say-ready & "
      "until [ -e ready ]; do sleep 0.01; done; sleep 0.6; kill -CONT $!; wait $!");
  CHECK(Contains(Notices(shell), "the exact wall time"));
}

TEST_CASE("A dormant probe maps next to nothing") {
  const Shell shell;
  shell.Write("plain.c", R"(#include <stdio.h>
    #include <unistd.h>
    int main() { long pages; fscanf(fopen("/proc/self/statm", "r"), "%ld", &pages); printf("%ld", pages * getpagesize()); })");
  const std::int64_t plain = shell.Parsed("cc -w plain.c -o plain && ./plain").Int();
  CHECK(shell.Parsed("strained spans=10 names=10 print-mapped").Int() - plain < 1 << 20);
}

TEST_CASE("A small program can lock its memory, alone or recorded") {
  const Shell shell;
  const std::string locking = " strained become-user=65534 spans=10 mlockall spans=10";
  for (const std::string recorder : {"", "ludus-prof record -- ", "ludus-prof record --heap -- "})
    CHECK(shell.Run(fmt::format("{}prlimit --memlock=8388608{}", recorder, locking)).status == 0);
  CHECK(shell.Summary("capture.sgpt")["spans"].Named("Work")["count"].Int() == 20);
  CHECK(shell.Run("ludus-prof record --heap -- prlimit --memlock=65536" + locking).status == 1);
  CHECK(Contains(Notices(shell), "mlockall failed"));
}

TEST_CASE("A seccomp filter kills no process on account of the probe or the heap shim") {
  const Shell shell;
  CHECK(shell.Run("strained spans=1 sandbox names=2000 forks=2").status == 0);
  // The second is as in a container, where there is a filter from the start.
  for (const std::string around : {"", "record-target deny-perf "}) {
    shell.Output(around + "ludus-prof record --heap -- strained forks=1 sandbox spans=200000 forks=2");
    const Json summary = shell.Summary("capture.sgpt");
    CHECK(summary["spans"].Named("Work")["count"].Int() == 200'001);
    CHECK(summary["defects"].At(0)["count"].Int() == 2);
    CHECK((Contains(Notices(shell), "LUDUS_TRUST_SECCOMP") && Contains(Notices(shell), "the heap of process")));
  }
  shell.Output("ludus-prof record --heap -- strained sandbox exec strained spans=1");
  CHECK(Contains(Notices(shell), "spans of process"));
  shell.Output("ludus-prof record --per-span page-faults -- strained sandbox spans=1");
  CHECK(Contains(Notices(shell), "page-faults of"));
  // Nor does one that cannot open the recorder's board, as when it is another user's.
  shell.Output(
      "ludus-prof record -- bash -c 'LUDUS_PROBE_RECORDER_BOARD+=x exec strained sandbox exec strained spans=1'");
  // One that has nothing to record is not missed.
  shell.Output("ludus-prof record -- strained sandbox exec strained");
  CHECK_FALSE(Contains(Notices(shell), "spans of process"));
  shell.Output("LUDUS_TRUST_SECCOMP=1 ludus-prof record -- record-target deny-perf strained forks=3");
  CHECK(shell.Summary("capture.sgpt")["spans"].Named("Work")["count"].Int() == 3);
}

TEST_CASE("The heap shim loads with any C library, and before a sanitizer") {
  const Shell shell;
  // A version of a symbol would keep a program with an older glibc from starting.
  CHECK_FALSE(Contains(
      shell.Output(R"sh(readelf -V "$(dirname "$(command -v ludus-prof)")/../lib/libludus-heap.so")sh"), "GLIBC"));
  shell.Write("musl.c", R"(#include <stdlib.h>
    #include <sys/wait.h>
    #include <unistd.h>
    int main() { fork(); for (int i = 0; i < 100; ++i) free(realloc(calloc(10, 100), 2000)); wait(0); })");
  shell.Output("musl-gcc -fno-builtin musl.c -o musl && ludus-prof record --heap -- ./musl");
  CHECK(shell.Summary("capture.sgpt")["counters"].Named("Memory/heap.AllocatedBytes")["last"].Int() == 600'000);
  CHECK_FALSE(Contains(Notices(shell), "heap of"));

  // A fixed address, since with recent kernels a movable program may land on the sanitizer's heap.
  shell.Output("gcc -fno-builtin -fsanitize=address -no-pie musl.c -o sanitized");
  CHECK(shell.Run("ludus-prof record --heap -- ./sanitized").status == 0);
}

}  // namespace
}  // namespace ludus::test
