#pragma once

#include <unordered_map>
#include <vector>

#include "libtrace/record/tasks/schedstat.hpp"
#include "libtrace/record/tasks/task_news.hpp"

namespace ludus::trace {

// Turns context switches into the intervals that each thread spent running, runnable and blocked.
//
// The kernel's records do not tell when a thread was woken, only when it next ran. The scheduler's own total of the
// thread's waits for a CPU does include that delay. So whatever part of the total is not explained by preemptions is
// shared among the thread's recent wake-ups, and taken off the ends of its blocked intervals.
class ThreadStates {
 public:
  explicit ThreadStates(TaskFindings& findings) : findings_(findings) {}

  // For the end of a thread, gives how long it ran. Otherwise zero.
  std::int64_t Take(const TaskNews& news);

  // These two are called in turn, every few milliseconds. In between, take all the news up to then.
  void ReadQueueTimes();
  void Settle();
  // Gives out what has passed of long intervals, so that a capture that is cut short has them.
  void CutOff(std::int64_t now, bool is_last);

 private:
  struct Unsettled {
    StateInterval interval;
    bool ends_in_waking;
  };
  struct Reading {
    std::int64_t time;
    std::int64_t queued_ns;
  };
  struct Thread {
    int pid = 0;
    ThreadState state = ThreadState::kRunning;
    std::int64_t since = 0;
    std::int64_t ran_ns = 0;
    std::vector<Unsettled> unsettled{};
    Schedstat schedstat{};
    std::optional<Reading> reading{};
    std::int64_t explained_ns = 0;  // The part of the scheduler's total that has been given out.
    bool was_passed_over = false;
  };

  void Enter(int tid, Thread& thread, ThreadState state, std::int64_t time, bool is_waking = false);
  void GiveOut(Thread& thread);

  TaskFindings& findings_;
  std::unordered_map<int, Thread> threads_;
  std::vector<int> unsettled_;
  bool has_lost_ = false;
};

}  // namespace ludus::trace
