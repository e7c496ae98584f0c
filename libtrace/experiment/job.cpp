#include "libtrace/experiment/job.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "libtrace/base/error.hpp"
#include "libtrace/experiment/leftovers.hpp"
#include "libtrace/record/process/child.hpp"
#include "libtrace/record/process/exit_status.hpp"

namespace ludus::trace {
namespace {

constexpr int kAnyCpu = -1;

// One packet from the owner.
struct JobRequest {
  std::uint32_t task = 0;
  int cpu = kAnyCpu;
};

// One packet from the copy, or from the process that it started.
struct JobNews {
  enum Kind { kStarted, kCannotStart, kWarning, kError, kLeftovers, kSurvivors, kEnded };

  Kind kind;
  int number = 0;  // The pid, the error number or the exit status.
  std::array<char, 8192> text{};
};

// The side of a job that runs in other processes. It never returns into the frames that it was forked in.
struct JobCopy {
  const Job::Work& work;
  const SignalWatch& signals;
  Job::Cleanup cleanup;
  int output;
  int owner;
  int socket;

  // Until the owner shuts the socket or dies.
  [[noreturn]] void Serve() const {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (JobRequest request; recv(socket, &request, sizeof request, 0) == sizeof request;) {
      // The last process is reaped only now, so that its pid was no other's while the owner could still signal it.
      waitpid(-1, nullptr, WNOHANG);
      const int pid = fork();
      if (pid == 0) _exit(WorkOrTellWhyNot(request));
      if (pid < 0) {
        Tell({JobNews::kCannotStart, errno});
        continue;
      }
      Tell({JobNews::kStarted, pid});
      const std::optional<int> status = AwaitEnd(pid);
      if (!status) break;
      CleanUpAfter(pid);
      Tell({JobNews::kEnded, *status});
    }
    EndLeftovers();
    _exit(0);
  }

  // Its status, or nothing if the owner went first. SIGCHLD is blocked here, as it is in the owner.
  [[nodiscard]] std::optional<int> AwaitEnd(int pid) const {
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    const Descriptor children(signalfd(-1, &child_signal, SFD_NONBLOCK));
    std::array<pollfd, 2> watched{{{socket, POLLRDHUP, 0}, {children.get(), POLLIN, 0}}};
    while (watched[0].revents == 0) {
      siginfo_t end{};
      waitid(P_PID, pid, &end, WEXITED | WNOWAIT | WNOHANG);
      if (end.si_pid == pid) return end.si_code == CLD_EXITED ? end.si_status : kSignalStatusBase + end.si_status;
      poll(watched.data(), watched.size(), -1);
      for (signalfd_siginfo seen{}; read(children.get(), &seen, sizeof seen) > 0;) {
      }
    }
    return std::nullopt;
  }

  void CleanUpAfter(int pid) const {
    const std::vector<int> left = Leftovers(pid);
    if (left.empty()) return;
    Tell({JobNews::kLeftovers}, DescribeProcesses(left));
    if (cleanup != Job::Cleanup::kAfterEachStart) return;
    if (const std::vector<int> survivors = EndLeftovers(pid); !survivors.empty())
      Tell({JobNews::kSurvivors}, DescribeProcesses(survivors));
  }

  [[nodiscard]] int WorkOrTellWhyNot(const JobRequest& request) const {
    try {
      Isolate(request.cpu);
      return work(request.task, [this](const std::string& warning) { Tell({JobNews::kWarning}, warning); });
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
    const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
    if (!nothing) throw SystemError("cannot start a process", errno);
    dup2(nothing.get(), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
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
  }

  // The owner waits for signals and not for the socket, so it is woken as if by a child of its own.
  void Tell(JobNews news, std::string_view text = {}) const {
    text.copy(news.text.data(), news.text.size() - 1);
    if (send(socket, &news, sizeof news, MSG_NOSIGNAL) > 0) kill(owner, SIGCHLD);
  }
};

}  // namespace

Job::Job(const Work& work, const SignalWatch& signals, Cleanup cleanup) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw SystemError("cannot start a process", errno);
  socket_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  const JobCopy copy{work, signals, cleanup, output_.descriptor(), getpid(), theirs.get()};
  copy_ = fork();
  if (copy_ < 0) throw SystemError("cannot start a process", errno);
  if (copy_ > 0) return;
  socket_.Close();
  copy.Serve();
}

Job::~Job() {
  // With the socket shut, the copy ends all that still runs, and then itself.
  shutdown(socket_.get(), SHUT_RDWR);
  waitpid(copy_, nullptr, 0);
}

void Job::Start(std::size_t task, std::optional<int> cpu) {
  pid_ = 0;
  ended_ = false;
  outcome_ = {};
  output_.Clear();
  const JobRequest request{static_cast<std::uint32_t>(task), cpu.value_or(kAnyCpu)};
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
    case JobNews::kLeftovers: outcome_.leftovers = news.text.data(); break;
    case JobNews::kSurvivors:
      throw Error(std::string("a run left processes running that cannot be ended from here: ") + news.text.data());
    case JobNews::kEnded:
      outcome_.status = news.number;
      ended_ = true;
      break;
  }
  return true;
}

}  // namespace ludus::trace
