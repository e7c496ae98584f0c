#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <string>
#include <vector>

#include "libtrace/base/error.hpp"
#include "libtrace/experiment/supervisor.hpp"
#include "libtrace/io/clock.hpp"
#include "libtrace/record/process/proc.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

using namespace ludus::test;
using namespace ludus::trace;
using Lines = std::vector<std::string>;

TEST_CASE("a job's warnings and error come apart from its output, each time that it runs") {
  SignalWatch signals;
  const auto work = [](std::size_t task, const Warner& warn) -> int {
    WriteFully(STDERR_FILENO, "output of task " + std::to_string(task) + "\n");
    warn("two\nlines");
    throw Error("gave up");
  };
  Job job(work, signals);
  for (std::size_t task = 0; task < 2; ++task) {
    RunTogether({{&job, task}}, {}, signals);
    CHECK(job.outcome().status == 125);
    CHECK(job.outcome().warnings == Lines{"two\nlines"});
    CHECK(job.outcome().error.value_or("") == "gave up");
    CHECK(job.output().LastLines() == Lines{"output of task " + std::to_string(task)});
  }
}

TEST_CASE("the code of one side is read from the disk anew, and code that both sides use is left alone") {
  const Shell shell;
  shell.Output("head -c 4M /dev/urandom | tee base head >both");
  const auto bytes_from_disk = [](const std::array<CodeFiles, 2>& sides) {
    const auto so_far = [] { return std::stoll(std::string(*FieldOf(*ReadSmallFile("/proc/self/io"), "read_bytes"))); };
    const auto before = so_far();
    MoveInMemory(sides, 1);
    return so_far() - before;
  };
  if (shell.Output("stat -f -c %T .") == "tmpfs\n") return Skip("the temporary folder is not on a disk");
  const CodeFiles::value_type both{shell.Path("both"), 4 << 20};
  CHECK(bytes_from_disk({CodeFiles{both}, CodeFiles{both}}) < 1 << 20);
  CHECK(bytes_from_disk({CodeFiles{both, {shell.Path("base"), 4 << 20}},
                         CodeFiles{both, {shell.Path("head"), 4 << 20}, {shell.Path("missing"), 1}}}) >= 8 << 20);

  CodeFiles own;
  AddCodeFilesOf(getpid(), own);
  CHECK(own.at(std::filesystem::canonical("/proc/self/exe")) > 100'000);
}

TEST_CASE("a job does not start with the memory that we have taken since it was made") {
  SignalWatch signals;
  const auto tell_memory = [](std::size_t, const Warner& warn) {
    warn(std::to_string(BytesField(ReadSmallFile("/proc/self/status").value_or(""), "RssAnon").value_or(0)));
    return 0;
  };
  Job job(tell_memory, signals);
  const auto bytes_at_start = [&] {
    RunTogether({{&job}}, {}, signals);
    return std::stoull(job.outcome().warnings.at(0));
  };
  const std::uint64_t before = bytes_at_start();
  const std::string growth(64U << 20U, 'x');
  CHECK(before > 0);
  CHECK(bytes_at_start() < before + growth.size() / 2);
}

TEST_CASE("a job that is past its deadline is ended") {
  SignalWatch signals;
  Job job([](std::size_t, const Warner&) { return pause(); }, signals);
  RunTogether({{&job}}, {.deadline_ns = ClockNs()}, signals);
  CHECK(job.outcome().overdue);
  CHECK(job.outcome().status == 128 + SIGTERM);
}

TEST_CASE("only the end of a job's output is kept, even while it runs") {
  SignalWatch signals;
  const auto flood = [](std::size_t, const Warner&) {
    WriteFully(STDOUT_FILENO, std::string(8U << 20U, 'x') + "\nlast words\n");
    struct stat output {};
    while (fstat(STDOUT_FILENO, &output) == 0 && output.st_blocks * S_BLKSIZE > 4 << 20) usleep(1000);
    return 0;
  };
  Job job(flood, signals);
  RunTogether({{&job}}, {.deadline_ns = ClockNs() + 20'000'000'000}, signals);
  CHECK_FALSE(job.outcome().overdue);
  const Lines lines = job.output().LastLines();
  REQUIRE(lines.size() == 2);
  CHECK(lines[0].find_first_not_of('x') == std::string::npos);
  CHECK(lines[1] == "last words");
}

TEST_CASE("a daemon that a job leaves is named and ended, even if it ignores SIGTERM") {
  SignalWatch signals;
  const auto start_daemon = [](std::size_t, const Warner& warn) {
    std::signal(SIGTERM, SIG_IGN);
    const int daemon = fork();
    if (daemon == 0 && setsid() > 0) _exit(static_cast<int>(sleep(60)));
    warn(std::to_string(daemon));
    return 0;
  };
  Job job(start_daemon, signals);
  RunTogether({{&job}}, {}, signals);
  const std::string daemon = job.outcome().warnings.at(0);
  CHECK(job.outcome().status == 0);
  CHECK(job.outcome().leftovers == "experiment_test (process " + daemon + ")");
  CHECK(kill(std::stoi(daemon), 0) != 0);
}

TEST_CASE("diff --run ends what a run left before the next run, and warns once") {
  const Shell shell;
  shell.Write("serve", "test -f pid && kill -0 $(cat pid) && exit 9; sleep 60 & echo $! >pid");
  CHECK(shell.Run("ludus-prof diff --run --runs 2 true 'sh serve' 2>messages").status != 2);
  CHECK(shell.Output("grep -c 'the head left processes in the background' messages") == "1\n");
  CHECK(shell.Run("kill -0 $(cat pid)").status != 0);
}

TEST_CASE("a server that --prepare starts lives until the last run") {
  const Shell shell;
  const Outcome outcome = shell.Run(R"sh(ludus-prof diff --run --runs 2 --shell \
      --prepare 'test -f pid || { sleep 60 & echo $! >pid; }' 'kill -0 $(cat pid)' 'kill -0 $(cat pid)')sh");
  CHECK(outcome.status != 2);
  CHECK(Contains(outcome.err, "--prepare left processes in the background"));
  CHECK(shell.Run("kill -0 $(cat pid)").status != 0);
}

TEST_CASE("a command under a shell ends when diff --run alone is signalled") {
  const std::string signal = GENERATE("TERM", "KILL");
  const Shell shell;
  shell.Write("bench", "echo $$ >started; exec sleep 600");
  // The sleep holds the pipe `alive` open, so reading that to its end waits for the sleep to end.
  const Outcome outcome = shell.Run(R"(mkfifo started alive
      TMPDIR=. ludus-prof diff --run --shell 'sh bench 3>alive; true' true & gate=$!
      exec 4<alive; read bench <started
      kill -)" + signal + R"( $gate; wait $gate && echo passed
      timeout 20 cat <&4 || { kill $bench; echo survived; })");
  CHECK(outcome.out.empty());
}

TEST_CASE("diff --run passes on the recorder's warnings, and none of the program's") {
  const Outcome outcome =
      Shell().Run("ludus-prof diff --run --runs 2 --shell --byte-budget 1 true 'echo ludus-prof: warning: mine >&2'");
  CHECK(Contains(outcome.err, "ludus-prof: warning: the capture has reached"));
  CHECK_FALSE(Contains(outcome.err, "mine"));
}
