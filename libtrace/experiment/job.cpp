#include "libtrace/experiment/job.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "libtrace/base/error.hpp"
#include "libtrace/record/process/child.hpp"
#include "libtrace/record/process/exit_status.hpp"

namespace ludus::trace {
namespace {

constexpr int kAnyCpu = -1;

// One packet from the copy, or from the process that it started.
struct JobNews {
  enum Kind { kStarted, kCannotStart, kWarning, kError, kEnded };

  Kind kind;
  int number = 0;  // The pid, the error number or the exit status.
  std::array<char, 8192> text{};
};

// The side of a job that runs in other processes. It never returns into the frames that it was forked in.
struct JobCopy {
  const Job::Work& work;
  const std::vector<std::string>& variables;
  const std::string& log;
  const SignalWatch& signals;
  int owner;
  int socket;

  [[noreturn]] void Serve() const {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int cpu = kAnyCpu; recv(socket, &cpu, sizeof cpu, 0) == sizeof cpu;) {
      // The last process is reaped only now, so that its pid was no other's while the owner could still signal it.
      waitpid(-1, nullptr, WNOHANG);
      const int pid = fork();
      if (pid == 0) _exit(WorkOrTellWhyNot(cpu));
      if (pid < 0) {
        Tell({JobNews::kCannotStart, errno});
        continue;
      }
      Tell({JobNews::kStarted, pid});
      siginfo_t end{};
      waitid(P_PID, pid, &end, WEXITED | WNOWAIT);
      Tell({JobNews::kEnded, end.si_code == CLD_EXITED ? end.si_status : kSignalStatusBase + end.si_status});
    }
    waitpid(-1, nullptr, WNOHANG);
    _exit(0);
  }

  [[nodiscard]] int WorkOrTellWhyNot(int cpu) const {
    try {
      Isolate(cpu);
      return work([this](const std::string& warning) { Tell({JobNews::kWarning}, warning); });
    } catch (const CannotStart& error) {
      Tell({JobNews::kError}, error.what());
      return error.status;
    } catch (const std::exception& error) {
      Tell({JobNews::kError}, error.what());
      return kRecorderFailedStatus;
    }
  }

  void Isolate(int cpu) const {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    const Descriptor output(open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600));
    const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
    if (!output || !nothing) throw SystemError("cannot start a process", errno);
    dup2(nothing.get(), STDIN_FILENO);
    dup2(output.get(), STDOUT_FILENO);
    dup2(output.get(), STDERR_FILENO);
    if (cpu != kAnyCpu) {
      cpu_set_t only;
      CPU_ZERO(&only);
      CPU_SET(cpu, &only);
      if (sched_setaffinity(0, sizeof only, &only) != 0)
        throw Error("cannot be pinned to a CPU here; leave out --duet");
    }
    // The owner's handlers are about its own output.
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
      struct sigaction action {};
      sigaction(number, nullptr, &action);
      if (action.sa_handler != SIG_IGN) std::signal(number, SIG_DFL);
    }
    signals.RestoreOriginal();
    for (const std::string& variable : variables) putenv(const_cast<char*>(variable.c_str()));
  }

  // The owner waits for signals and not for the socket, so it is woken as if by a child of its own.
  void Tell(JobNews news, std::string_view text = {}) const {
    text.copy(news.text.data(), news.text.size() - 1);
    if (send(socket, &news, sizeof news, MSG_NOSIGNAL) > 0) kill(owner, SIGCHLD);
  }
};

}  // namespace

Job::Job(const Work& work, const std::vector<std::string>& variables, std::string log, const SignalWatch& signals)
    : log_(std::move(log)) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw SystemError("cannot start a process", errno);
  socket_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  const JobCopy copy{work, variables, log_, signals, getpid(), theirs.get()};
  copy_ = fork();
  if (copy_ < 0) throw SystemError("cannot start a process", errno);
  if (copy_ > 0) return;
  socket_.Close();
  copy.Serve();
}

Job::~Job() {
  // With the socket shut, the copy reaps its last process and ends. A process that still runs is told when it does.
  shutdown(socket_.get(), SHUT_RDWR);
  if (pid_ != 0 && !ended_) kill(copy_, SIGKILL);
  waitpid(copy_, nullptr, 0);
}

void Job::Start(std::optional<int> cpu) {
  pid_ = 0;
  ended_ = false;
  outcome_ = {};
  const int request = cpu.value_or(kAnyCpu);
  send(socket_.get(), &request, sizeof request, MSG_NOSIGNAL);
  while (pid_ == 0) Receive(0);
}

bool Job::HasEnded() {
  while (!ended_ && Receive(MSG_DONTWAIT)) {
  }
  return ended_;
}

bool Job::Receive(int flags) {
  JobNews news{};
  const ssize_t size = recv(socket_.get(), &news, sizeof news, flags);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return false;
  if (size != sizeof news) throw Error("the process that starts the runs was killed");
  switch (news.kind) {
    case JobNews::kStarted: pid_ = news.number; break;
    case JobNews::kCannotStart: throw SystemError("cannot start a process", news.number);
    case JobNews::kWarning: outcome_.warnings.emplace_back(news.text.data()); break;
    case JobNews::kError: outcome_.error = news.text.data(); break;
    case JobNews::kEnded:
      outcome_.status = news.number;
      ended_ = true;
      break;
  }
  return true;
}

std::vector<std::string> Job::LastOutput() const {
  constexpr off_t kShown = 16 << 10;
  const Descriptor log(open(log_.c_str(), O_RDONLY | O_CLOEXEC));
  const off_t size = std::max<off_t>(lseek(log.get(), 0, SEEK_END), 0);
  std::string text(std::min(size, kShown), '\0');
  if (ReadFullyAt(log.get(), size - text.size(), text.data(), text.size()) != 0) return {};
  std::vector<std::string> lines;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    lines.push_back(text.substr(start, end - start));
  }
  return lines;
}

}  // namespace ludus::trace
