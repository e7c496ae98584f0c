#pragma once

#include <sys/resource.h>

#include <functional>
#include <string>
#include <vector>

#include "libtrace/base/error.hpp"
#include "libtrace/io/descriptor.hpp"
#include "libtrace/model/run.hpp"
#include "libtrace/record/process/launcher.hpp"

namespace ludus::trace {

// A program that could not be started. As in a shell, the status is 127 if it was not found and 126 otherwise.
class CannotStart : public Error {
 public:
  CannotStart(const std::string& program, int error);

  int status;
};

// Throws CannotStart unless the program is there to be run, so that a typing mistake costs no capture. Gives its path.
std::string CheckRunnable(const std::string& program);

// A child process that waits before its exec, so that counters can be set on it first.
class Child {
 public:
  // `variables` are NAME=VALUE to add to its environment.
  Child(const std::vector<std::string>& command, const std::vector<std::string>& variables, Launcher& launcher);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  // Ends a child that is still running: nothing is left orphaned when the recorder fails.
  ~Child();

  // Returns once it has become the program. Throws CannotStart.
  void Release();
  void Signal(int number) const;
  // Signals it and all its descendants. The destructor then waits until they have gone.
  void End(int signal);
  // Descendants whose parents have ended. They become our children, so that they are still measured.
  [[nodiscard]] std::vector<int> Orphans() const;
  // True once it has ended; the run then has its outcome and what the kernel accounted to it, and to the orphans
  // that have ended so far.
  bool Reap(Run& run);

  // Gets the pid of the child, or of an orphan, when it has ended and can still be looked at.
  void BeforeReaping(std::function<void(int pid)> look) { before_reaping_ = std::move(look); }

  [[nodiscard]] bool LeftOrphans() const { return left_orphans_; }
  [[nodiscard]] int pid() const { return pid_; }
  // What the scheduler had accounted to its first thread when it ended.
  [[nodiscard]] const std::string& last_schedstat() const { return last_schedstat_; }

  // How long a program gets to end after SIGTERM, before SIGKILL.
  static constexpr std::int64_t kGraceNs = 2'000'000'000;

 private:
  bool ReapItself(Run& run);
  // True if any are left.
  bool ReapOrphans();
  void Account(const rusage& usage);

  std::string program_;
  std::string last_schedstat_;
  std::function<void(int pid)> before_reaping_ = [](int) {};
  std::vector<int> strangers_;  // The children that we had before.
  std::int64_t user_ns_ = 0;
  std::int64_t system_ns_ = 0;
  std::int64_t peak_bytes_ = 0;
  bool ending_ = false;
  int pid_ = -1;
  Descriptor socket_;
  bool reaped_ = false;
  bool left_orphans_ = false;
};

}  // namespace ludus::trace
