#pragma once

#include <atomic>
#include <future>
#include <mutex>
#include <optional>
#include <random>

#include "libtrace/record/tasks/blocked_sampler.hpp"
#include "libtrace/record/tasks/process_list.hpp"
#include "libtrace/record/tasks/task_events.hpp"
#include "libtrace/record/tasks/thread_states.hpp"
#include "libtrace/record/tasks/thread_sums.hpp"

namespace ludus::trace {

// Follows a run's processes and threads on a thread of its own, since what they leave behind must be read at once, and
// the recorder waits whenever its output does.
class TaskWatcher {
 public:
  // Before the program is released. With a sampler, blocked time gets call stacks from it.
  TaskWatcher(Subject subject, bool running, bool with_waits, stacks::Sampler* sampler);
  TaskWatcher(const TaskWatcher&) = delete;
  TaskWatcher& operator=(const TaskWatcher&) = delete;
  ~TaskWatcher() { Dismiss(); }

  // Once it has been.
  void Start();
  // For a child of ours that is about to be reaped. Any thread may call it.
  void LookAt(int pid);
  // What has been found since the last call. After Stop, that is all.
  TaskFindings Take();
  // Also adds to the run what could not be measured.
  void Stop();

 private:
  void Run();
  // Gives the time at which more will be due.
  std::int64_t Tend();
  void ReadNews(std::int64_t until);
  void Pass(const TaskNews& news);
  void AddRunningThreads();
  void Dismiss();

  Subject subject_;
  bool running_;
  bool with_waits_;
  stacks::Sampler* sampler_;
  std::optional<TaskEvents> events_;
  std::string why_no_events_;
  std::mutex mutex_;  // For all that follows.
  TaskFindings findings_;
  std::optional<ProcessList> processes_;
  std::optional<ThreadStates> states_;
  std::optional<ThreadSums> sums_;
  std::optional<BlockedSampler> blocked_;
  std::minstd_rand jitter_{static_cast<std::uint32_t>(ClockNs())};
  std::int64_t next_settling_ = 0;
  std::int64_t next_cut_ = 0;
  std::int64_t next_blocked_look_ = INT64_MAX;
  bool stopped_ = false;
  Descriptor wake_;
  std::atomic<bool> dismissed_ = false;
  std::future<void> thread_;
};

}  // namespace ludus::trace
