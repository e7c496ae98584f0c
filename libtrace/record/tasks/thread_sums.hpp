#pragma once

#include <map>
#include <vector>

#include "libtrace/record/tasks/schedstat.hpp"
#include "libtrace/record/tasks/task_news.hpp"

namespace ludus::trace {

// Where perf events are denied: each thread's running and runnable time as the scheduler sums them, and the rest as
// blocked. What a thread does after it was last read is not counted.
class ThreadSums {
 public:
  // With `running`, what the threads that are first seen did before `begin` is left out.
  ThreadSums(TaskFindings& findings, std::int64_t begin, bool running)
      : findings_(findings), last_poll_(begin), skips_past_(running) {}

  void Poll(const std::vector<int>& pids);
  void GiveOut();

  [[nodiscard]] bool has_read_any() const { return has_read_any_; }

 private:
  struct Thread {
    int pid = 0;
    Schedstat schedstat{};
    Schedstat::Times latest{};
    Schedstat::Times given{};
    std::int64_t given_until = 0;
    std::int64_t read_at = 0;
    std::string name{};
  };

  void GiveOut(int tid, Thread& thread);

  TaskFindings& findings_;
  std::map<int, Thread> threads_;
  std::int64_t last_poll_;
  bool skips_past_;
  bool has_read_any_ = false;
};

}  // namespace ludus::trace
