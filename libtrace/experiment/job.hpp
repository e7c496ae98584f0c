#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "libtrace/experiment/code_files.hpp"
#include "libtrace/experiment/output_tail.hpp"
#include "libtrace/io/descriptor.hpp"
#include "libtrace/record/process/signal_watch.hpp"

namespace ludus::trace {

using Warner = std::function<void(const std::string&)>;

struct JobOutcome {
  int status = 0;  // As a shell would give it.
  std::vector<std::string> warnings{};
  std::optional<std::string> error{};  // Why the work itself gave up.
  std::string leftovers{};             // The processes that it left running, if any.
  bool overdue = false;
  // Of its descendants, if they were watched.
  std::uint32_t threads = 0;  // The most in any of them.
  CodeFiles code{};
};

// Work that can be done any number of times, each time in a new process.
//
// The kernel's peak memory for a program includes that of the process which it was forked from, and ours grows with
// every run that we read. So a copy of us is put aside when the job is made, and the new processes come from that copy.
// The copy also adopts and ends whatever they leave running, even if we are killed.
class Job {
 public:
  // Gets the task that Start was given. Returns an exit status, throws, or replaces the process.
  using Work = std::function<int(std::size_t task, const Warner&)>;

  // When the processes that the work leaves running are ended.
  enum class Cleanup { kAfterEachStart, kWithTheJob };

  // The work sees our memory as it is now, and no other thread may be running.
  Job(const Work& work, const SignalWatch& signals, Cleanup cleanup = Cleanup::kAfterEachStart);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  void Start(std::size_t task, std::optional<int> cpu);
  // Does not wait. The SignalWatch wakes whenever there is news.
  bool HasEnded();

  // These are of the last start.
  [[nodiscard]] int pid() const { return pid_; }
  JobOutcome& outcome() { return outcome_; }
  [[nodiscard]] const OutputTail& output() const { return output_; }

 private:
  // False if nothing was waiting.
  bool Receive(int flags);

  OutputTail output_;
  Descriptor socket_;
  int copy_ = -1;
  int pid_ = 0;
  bool ended_ = false;
  JobOutcome outcome_;
};

}  // namespace ludus::trace
