#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "libtrace/record/counters/ring.hpp"
#include "libtrace/record/process/meter.hpp"
#include "libtrace/record/tasks/task_news.hpp"

namespace ludus::trace {

// The kernel's records of threads that start, exec and end, and of their context switches. A user may have these of
// their own processes at perf_event_paranoid 2.
class TaskEvents {
 public:
  // From now if the process is running, and else from its next exec. Throws Error, with the cause and the remedy.
  TaskEvents(const Subject& subject, bool running, bool with_switches);

  // They poll as readable when there is something that should not wait.
  [[nodiscard]] const std::deque<Ring>& rings() const { return rings_; }
  // All up to that time, in order.
  void ReadUntil(std::int64_t time, const std::function<void(const TaskNews&)>& take);

 private:
  // Gives the place of the first.
  std::size_t AddRings(std::size_t size, bool wakes_at_once);
  void Open(perf_event_attr attr, const std::vector<int>& threads, std::size_t first_ring);
  [[nodiscard]] std::int64_t TimeOf(std::string_view record) const;

  std::vector<int> cpus_ = ThisKernel().OnlineCpus();
  std::int64_t clock_offset_ns_;  // The kernel's records know nothing of our time namespace.
  std::deque<Ring> rings_;
  std::vector<Descriptor> events_;
};

}  // namespace ludus::trace
