// Every recording lists its processes.

#include <algorithm>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace ludus::test {
namespace {

const Json& ProcessWith(const Json& summary, const std::string& command) {
  for (const Json& process : summary["processes"].Items()) {
    if (process["command"].Text() == command) return process;
  }
  throw std::runtime_error(command + " is not in " + summary["processes"].Text());
}

std::int64_t CpuOfAll(const Json& summary) {
  std::int64_t sum = 0;
  for (const Json& process : summary["processes"].Items())
    sum += process["cpu_ns"].IsNull() ? 0 : process["cpu_ns"].Int();
  return sum;
}

TEST_CASE("a lone process has the exact figures of its run") {
  const Shell shell;
  CHECK(shell.Run("ludus-prof record -- sh -c 'echo -n 12345 >file; exit 3' \"it's\" 'two words' ''").status == 3);
  const Json summary = shell.Summary("capture.sgpt");
  REQUIRE(summary["processes"].Size() == 1);
  const Json& process = summary["processes"].At(0);
  for (const char* key : {"command", "exit_code", "wall_ns", "user_ns", "system_ns", "peak_rss_bytes"})
    CHECK(process[key].Text() == summary["runs"].At(0)[key].Text());
  CHECK(process["written_bytes"].Int() >= 5);
  CHECK(!Contains(shell.Output("ludus-prof summarize capture.sgpt"), "Processes"));
}

TEST_CASE("the processes of a build add up to its CPU time, and the slowest comes first") {
  const Shell shell;
  const std::string way = GENERATE("as it is", "as another user", "without perf");
  CAPTURE(way);
  shell.Write("slow.py",
              "import time\nb = bytearray(50 << 20)\nopen('out', 'wb').write(b[:3000000])\n"
              "while time.process_time() < 0.6: pass\n");
  shell.Write("Makefile",
              "all: slow quick fails\nslow:\n\t/usr/bin/python3 slow.py\n"
              "quick:\n\tfor n in 1 2 3 4 5 6 7 8 9; do /bin/true; done\n"
              "fails:\n\t-/bin/sh -c 'sleep 0.3; exit 7'\n");
  const std::string before = way == "as another user" ? shell.AsOtherUser("")
                             : way == "without perf"  ? "record-target deny-perf "
                                                      : "";
  shell.Output(before + "ludus-prof record -- make -j2");
  const Json summary = shell.Summary("capture.sgpt");
  const Json& run = summary["runs"].At(0);
  const std::int64_t total = run["user_ns"].Int() + run["system_ns"].Int();
  CHECK(std::abs(CpuOfAll(summary) - total) <= total / 50);
  const Json& slow = summary["processes"].At(0);
  INFO(summary["processes"].Text());
  CHECK(slow["command"].Text() == R"(["/usr/bin/python3","slow.py"])");
  CHECK(slow["cpu_ns"].Int() > 500'000'000);
  CHECK(slow["written_bytes"].Int() >= 3'000'000);
  if (!slow["peak_rss_bytes"].IsNull()) CHECK(slow["peak_rss_bytes"].Int() > 50 << 20);
  const Json& sleep = ProcessWith(summary, R"(["sleep","0.3"])");
  CHECK(sleep["wall_ns"].Int() > 200'000'000);
  // Before Linux 6.15 a status is known only if the process was looked at before its parent had reaped it.
  const Json& failed = ProcessWith(summary, R"(["/bin/sh","-c","sleep 0.3; exit 7"])");
  CHECK((failed["exit_code"].Text() == "7" || failed["exit_code"].IsNull()));
  CHECK(sleep["parent_pid"].Int() == failed["pid"].Int());
  CHECK(Contains(shell.Output("ludus-prof summarize capture.sgpt"), "python3 slow.py"));
  CHECK(Contains(shell.Output("ludus-prof convert capture.sgpt --to json"), R"("name":"/usr/bin/python3 slow.py")"));
  CHECK(shell.Output("ludus-prof summarize capture.sgpt --format csv --table processes").starts_with("pid,command,"));
}

TEST_CASE("short-lived processes are listed") {
  const Shell shell;
  shell.Output("ludus-prof record -- sh -c 'for n in $(seq 200); do /bin/true; done'");
  const Json summary = shell.Summary("capture.sgpt");
  if (std::ranges::count(summary["unavailable"].Column(), "waits in spans and frames") > 0)
    return Skip("without perf, the kernel does not tell of new processes");
  const auto is_true = [](const Json& process) { return process["command"].At(0).String().ends_with("true"); };
  CHECK(std::ranges::count_if(summary["processes"].Items(), is_true) == 200);
  for (const Json& process : summary["processes"].Items()) CHECK(process["cpu_ns"].Text() != "0");

  const std::string script = "for n in $(seq 20); do sh -c :; done";
  shell.Output("ludus-prof record -- sh -c '" + script + "'");
  const Json nested = shell.Summary("capture.sgpt");
  const auto is_parent = [&](const Json& process) { return Contains(process["command"].Text(), script); };
  CHECK(std::ranges::count_if(nested["processes"].Items(), is_parent) == 1);
}

}  // namespace
}  // namespace ludus::test
