#include <unistd.h>

#include <csignal>
#include <string>
#include <vector>

#include "libtrace/base/error.hpp"
#include "libtrace/experiment/supervisor.hpp"
#include "libtrace/io/clock.hpp"
#include "libtrace/io/private_folder.hpp"
#include "libtrace/record/process/proc.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

using namespace ludus::test;
using namespace ludus::trace;
using Lines = std::vector<std::string>;

TEST_CASE("a job's warnings and error come apart from its output, each time that it runs") {
  SignalWatch signals;
  const PrivateFolder folder;
  const auto work = [](const Warner& warn) -> int {
    WriteFully(STDERR_FILENO, std::string("output of ") + getenv("WHO") + "\n");
    warn("two\nlines");
    throw Error("gave up");
  };
  Job job(work, {"WHO=me"}, folder.path() + "/log", signals);
  for (int round = 0; round < 2; ++round) {
    RunTogether({&job}, {}, signals);
    CHECK(job.outcome().status == 125);
    CHECK(job.outcome().warnings == Lines{"two\nlines"});
    CHECK(job.outcome().error.value_or("") == "gave up");
    CHECK(job.LastOutput() == Lines{"output of me"});
  }
}

TEST_CASE("a job does not start with the memory that we have taken since it was made") {
  SignalWatch signals;
  const PrivateFolder folder;
  const auto tell_memory = [](const Warner& warn) {
    warn(std::to_string(BytesField(ReadSmallFile("/proc/self/status").value_or(""), "RssAnon").value_or(0)));
    return 0;
  };
  Job job(tell_memory, {}, folder.path() + "/log", signals);
  const auto bytes_at_start = [&] {
    RunTogether({&job}, {}, signals);
    return std::stoull(job.outcome().warnings.at(0));
  };
  const std::uint64_t before = bytes_at_start();
  const std::string growth(64U << 20U, 'x');
  CHECK(before > 0);
  CHECK(bytes_at_start() < before + growth.size() / 2);
}

TEST_CASE("a job that is past its deadline is ended") {
  SignalWatch signals;
  const PrivateFolder folder;
  Job job([](const Warner&) { return pause(); }, {}, folder.path() + "/log", signals);
  RunTogether({&job}, {.deadline_ns = ClockNs()}, signals);
  CHECK(job.outcome().overdue);
  CHECK(job.outcome().status == 128 + SIGTERM);
}

TEST_CASE("diff --run passes on the recorder's warnings, and none of the program's") {
  const Outcome outcome =
      Shell().Run("ludus-prof diff --run --runs 2 --shell --byte-budget 1 true 'echo ludus-prof: warning: mine >&2'");
  CHECK(Contains(outcome.err, "ludus-prof: warning: the capture has reached"));
  CHECK_FALSE(Contains(outcome.err, "mine"));
}
