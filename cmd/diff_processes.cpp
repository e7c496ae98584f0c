#include "cmd/diff_processes.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include <fmt/format.h>

#include "cmd/command.hpp"
#include "cmd/console.hpp"
#include "libtrace/base/escape.hpp"
#include "libtrace/record/child.hpp"
#include "libtrace/record/exit_status.hpp"
#include "libtrace/record/meter.hpp"
#include "libtrace/record/proc.hpp"

namespace ludus::cmd {
namespace {

constexpr int kCannotRun = 127;
constexpr std::int64_t kWatchEveryNs = 2'000'000;
constexpr std::int64_t kLongestWaitNs = 1'000'000'000;

bool IsOneOf(char byte, std::string_view set) { return set.find(byte) != std::string_view::npos; }

// `at` is on the opening quote, and is left on the closing one.
void AppendQuoted(const std::string& line, std::size_t& at, std::string& word) {
  const char quote = line[at];
  for (++at; at < line.size() && line[at] != quote; ++at) {
    const bool escapes = quote == '"' && line[at] == '\\' && IsOneOf(line[at + 1], "\"\\$`\n");
    if (escapes && line[++at] == '\n') continue;
    word += line[at];
  }
  if (at == line.size()) throw UsageError(fmt::format("a {} is not closed in the command: {}", quote, line));
}

bool IsAssignment(const std::string& word) {
  const std::size_t end = word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
  return end > 0 && end != std::string::npos && word[end] == '=';
}

int Start(const Job& job, int cpu, const trace::SignalWatch& signals) {
  std::vector<char*> arguments;
  arguments.reserve(job.command.size() + 1);
  for (const std::string& word : job.command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  const trace::Descriptor log(open(job.log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600));
  const trace::Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const int pid = log && nothing ? fork() : -1;
  if (pid < 0) throw trace::SystemError("cannot start a process", errno);
  if (pid > 0) return pid;

  prctl(PR_SET_PDEATHSIG, SIGTERM);
  dup2(nothing.get(), STDIN_FILENO);
  dup2(log.get(), STDOUT_FILENO);
  dup2(log.get(), STDERR_FILENO);
  if (cpu >= 0) {
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    if (sched_setaffinity(0, sizeof only, &only) != 0) {
      trace::WriteFully(STDERR_FILENO, "cannot be pinned to a CPU here; leave out --duet\n");
      _exit(kCannotRun);
    }
  }
  signals.RestoreOriginal();
  for (const std::string& assignment : job.environment) putenv(const_cast<char*>(assignment.c_str()));
  execvp(arguments[0], arguments.data());
  trace::WriteFully(STDERR_FILENO, "the program could not be started\n");
  _exit(kCannotRun);
}

std::uint32_t MostThreadsBelow(int pid) {
  std::size_t most = 0;
  for (const int process : trace::TreeOf(pid)) {
    if (process != pid) most = std::max(most, trace::ThreadsOf(process).size());
  }
  return static_cast<std::uint32_t>(most);
}

// A recorder passes on a request to end, but not SIGKILL.
void KillWithDescendants(int pid) {
  for (const int process : trace::TreeOf(pid)) kill(process, SIGKILL);
}

}  // namespace

std::vector<std::string> SplitCommand(const std::string& line) {
  std::vector<std::string> words;
  bool in_word = false;
  bool meant_for_shell = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '\\' && line[at + 1] == '\n') {
      ++at;
    } else if (IsOneOf(line[at], " \t\r\n")) {
      in_word = false;
    } else {
      if (!std::exchange(in_word, true)) words.emplace_back();
      meant_for_shell |= IsOneOf(line[at], "|&;<>$`");
      if (IsOneOf(line[at], "'\"")) {
        AppendQuoted(line, at, words.back());
      } else {
        words.back() += line[line[at] == '\\' && at + 1 < line.size() ? ++at : at];
      }
    }
  }
  if (words.empty()) throw UsageError("a command is empty");
  if (meant_for_shell) Warn(fmt::format("without --shell, | & ; < > $ and ` are plain text in: {}", line));
  if (std::all_of(words.begin(), words.end(), IsAssignment))
    throw UsageError("there is no program in the command: " + line);
  return words;
}

Job MakeJob(std::vector<std::string> launcher, const std::vector<std::string>& words, std::string log) {
  const auto program = std::find_if_not(words.begin(), words.end(), IsAssignment);
  launcher.insert(launcher.end(), program, words.end());
  Job job{std::move(launcher), std::move(log)};
  job.environment.assign(words.begin(), program);
  return job;
}

void RunJobs(std::vector<Job>& jobs, const Launch& launch, trace::SignalWatch& signals) {
  // The scheduler put us where there was room.
  const int cpu = launch.on_one_cpu ? std::max(sched_getcpu(), 0) : -1;
  std::vector<std::pair<int, Job*>> running;
  running.reserve(jobs.size());
  for (Job& job : jobs) running.emplace_back(Start(job, cpu, signals), &job);

  bool interrupted = false;
  bool asked_to_end = false;
  for (std::int64_t deadline = launch.deadline_ns; !running.empty();) {
    const std::int64_t pause = launch.watch_threads ? kWatchEveryNs : kLongestWaitNs;
    const auto signal = signals.WaitUntil(std::min(deadline, trace::ClockNs() + pause));
    std::erase_if(running, [](const std::pair<int, Job*>& one) {
      int status = 0;
      if (waitpid(one.first, &status, WNOHANG) != one.first) return false;
      one.second->status = WIFSIGNALED(status) ? trace::kSignalStatusBase + WTERMSIG(status) : WEXITSTATUS(status);
      return true;
    });
    const bool overdue = trace::ClockNs() >= deadline;
    for (const auto& [pid, job] : running) {
      if (launch.watch_threads) job->threads = std::max(job->threads, MostThreadsBelow(pid));
      job->overdue |= overdue;
      if (overdue && asked_to_end) {
        KillWithDescendants(pid);
      } else if (overdue || (signal && !signal->whole_group)) {
        kill(pid, SIGTERM);
      }
    }
    interrupted |= signal.has_value();
    if (!signal && !overdue) continue;
    asked_to_end = true;
    deadline = trace::ClockNs() + trace::Child::kGraceNs;
  }
  if (interrupted) throw trace::Error("interrupted before there was a verdict");
}

std::vector<std::string> LastOutput(const Job& job) {
  constexpr off_t kShown = 16 << 10;
  const trace::Descriptor log(open(job.log.c_str(), O_RDONLY | O_CLOEXEC));
  const off_t size = std::max<off_t>(lseek(log.get(), 0, SEEK_END), 0);
  std::string text(std::min(size, kShown), '\0');
  if (trace::ReadFullyAt(log.get(), size - text.size(), text.data(), text.size()) != 0) return {};
  std::vector<std::string> lines;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    lines.push_back(trace::ForTerminal(std::string_view(text).substr(start, end - start)));
  }
  return lines;
}

}  // namespace ludus::cmd
