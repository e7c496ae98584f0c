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

// Follows the processes and threads of a run. The final figures of a process vanish when its parent reaps it, so they
// must be read at once. The recorder's thread may be blocked on its output just then, so this has a thread of its own.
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
