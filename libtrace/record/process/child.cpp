#include "libtrace/record/process/child.hpp"

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "libtrace/io/clock.hpp"
#include "libtrace/record/process/proc.hpp"

namespace ludus::trace {
namespace {

constexpr int kNotFound = 127;
constexpr int kNotRunnable = 126;

int ErrorRunning(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return errno;
  return S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0 ? 0 : EACCES;
}

std::int64_t Nanoseconds(timeval time) { return time.tv_sec * 1'000'000'000 + time.tv_usec * 1000; }

}  // namespace

CannotStart::CannotStart(const std::string& program, int error)
    : Error(SystemError("cannot run " + program, error)),
      status(error == ENOENT || error == ENOTDIR ? kNotFound : kNotRunnable) {}

std::string CheckRunnable(const std::string& program) {
  int error = ENOENT;
  std::string candidate = program;
  const char* const path = std::getenv("PATH");
  if (program.empty() || program.find('/') != std::string::npos) {
    error = ErrorRunning(program);
  } else if (path == nullptr) {
    return program;  // exec has a default of its own.
  } else {
    const std::string folders = path;
    for (std::size_t start = 0, end = 0; start <= folders.size() && error != 0; start = end + 1) {
      end = std::min(folders.find(':', start), folders.size());
      candidate = (end == start ? "." : folders.substr(start, end - start)).append("/").append(program);
      if (access(candidate.c_str(), F_OK) == 0) error = ErrorRunning(candidate);
    }
  }
  if (error != 0) throw CannotStart(program, error);
  return candidate;
}

Child::Child(const std::vector<std::string>& command, const std::vector<std::string>& variables, Launcher& launcher)
    : program_(command[0]) {
  strangers_ = ChildrenOf(getpid());
  Launcher::Waiting waiting = launcher.Launch(command, variables);
  pid_ = waiting.pid;
  std::erase(strangers_, pid_);
  socket_ = std::move(waiting.socket);
}

Child::~Child() {
  if (!reaped_) End(socket_ ? SIGKILL : SIGTERM);
  const std::int64_t deadline = ClockNs() + kGraceNs;
  // One that has become another user's cannot be killed, so the wait has an end.
  for (Run ignored; ending_ && ClockNs() < deadline + kGraceNs; usleep(1000)) {
    if (Reap(ignored) && !left_orphans_) return;
    if (ClockNs() > deadline) End(SIGKILL);
  }
}

void Child::Release() {
  const Descriptor socket = std::move(socket_);
  send(socket.get(), "", 1, MSG_NOSIGNAL);
  int error = 0;
  if (read(socket.get(), &error, sizeof error) == sizeof error) throw CannotStart(program_, error);
}

void Child::Signal(int number) const {
  if (!reaped_) kill(pid_, number);
}

void Child::End(int signal) {
  ending_ = true;
  std::vector<int> roots = Orphans();
  if (!reaped_) roots.push_back(pid_);
  for (const int root : roots) {
    for (const int process : TreeOf(root)) kill(process, signal);
  }
}

std::vector<int> Child::Orphans() const {
  std::vector<int> orphans = ChildrenOf(getpid());
  std::erase_if(orphans, [&](int process) {
    return process == pid_ || std::count(strangers_.begin(), strangers_.end(), process) > 0;
  });
  return orphans;
}

void Child::Account(const rusage& usage) {
  user_ns_ += Nanoseconds(usage.ru_utime);
  system_ns_ += Nanoseconds(usage.ru_stime);
  peak_bytes_ = std::max<std::int64_t>(peak_bytes_, usage.ru_maxrss * 1024);
}

bool Child::ReapOrphans() {
  bool any_left = false;
  for (const int orphan : Orphans()) {
    rusage usage{};
    any_left = wait4(orphan, nullptr, WNOHANG, &usage) != orphan || any_left;
    Account(usage);
  }
  return any_left;
}

bool Child::ReapItself(Run& run) {
  int status = 0;
  rusage usage{};
  last_schedstat_ = ReadSmallFile("/proc/" + std::to_string(pid_) + "/schedstat").value_or("");
  if (wait4(pid_, &status, WNOHANG, &usage) != pid_) return false;
  if (WIFSIGNALED(status)) {
    run.signal = WTERMSIG(status);
  } else {
    run.exit_code = WEXITSTATUS(status);
  }
  Account(usage);
  return true;
}

bool Child::Reap(Run& run) {
  if (!reaped_) {
    // Listing children is dear, so first ask whether any has ended.
    siginfo_t ended{};
    if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid == 0) return false;
    before_reaping_(ended.si_pid);
    reaped_ = ReapItself(run);
  }
  left_orphans_ = ReapOrphans();
  if (!reaped_) return false;
  run.user_ns = user_ns_;
  run.system_ns = system_ns_;
  run.peak_rss_bytes = peak_bytes_;
  return true;
}

}  // namespace ludus::trace
