#pragma once

#include <atomic>
#include <cstdint>
#include <future>
#include <optional>
#include <vector>

#include "libtrace/io/clock.hpp"
#include "libtrace/record/process/attachment.hpp"
#include "libtrace/record/process/child.hpp"

namespace ludus::trace {

// Watches over one run: it passes signals on, ends the program on time, and notes when the program ended.
//
// The recorder's thread can block on its output, and none of this may wait for that. So the supervisor starts a thread
// of its own before the recorder's first write. If the program ends before then, the thread is never started.
class Supervisor {
 public:
  struct Ending {
    std::int64_t time = 0;  // On the monotonic clock.
    // How much later than it meant to the supervisor looked, as when the recorder was stopped.
    std::int64_t late_ns = 0;
    // False if an attached process was still running.
    bool process_ended = true;
    int interrupted_by = 0;
    Run outcome{};
    std::vector<int> survivors{};  // Descendants that outlived the command.
  };

  // Until it has ended, others may only call the child's Release and Orphans.
  Supervisor(SignalWatch& signals, Child& child) : signals_(signals), child_(&child) {}
  Supervisor(SignalWatch& signals, const Attachment& attachment) : signals_(signals), attachment_(&attachment) {}
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();

  // From now on it watches even between calls of WaitUntil, if a thread can be had.
  void TakeThread();
  // The earliest time that was given counts.
  void EndRunAt(std::int64_t time);
  // Gives the ending once, as soon as there is one. Nothing if the deadline comes first.
  std::optional<Ending> WaitUntil(std::int64_t deadline_ns);

 private:
  // Waits for news until the deadline at most, and acts on it. These give true once the run is over.
  bool Watch(std::int64_t deadline_ns);
  bool TendChild(const std::optional<SignalWatch::Received>& signal);

  SignalWatch& signals_;
  Child* child_ = nullptr;
  const Attachment* attachment_ = nullptr;
  std::atomic<std::int64_t> end_at_{INT64_MAX};
  std::atomic<bool> dismissed_{false};
  std::optional<std::int64_t> kill_at_;  // Once the child has been asked to end.
  // Descendants that were told to end along with the command are recorded while they shut down.
  std::int64_t await_orphans_until_ = 0;
  Ending ending_{.time = ClockNs()};
  std::future<void> thread_;
};

}  // namespace ludus::trace
