#include "libtrace/record/tasks/thread_sums.hpp"

#include <algorithm>

#include "libtrace/io/clock.hpp"
#include "libtrace/record/process/proc.hpp"

namespace ludus::trace {

void ThreadSums::Poll(const std::vector<int>& pids) {
  const std::int64_t began = ClockNs();
  for (const int pid : pids) {
    for (const int tid : ThreadsOf(pid)) {
      Thread& thread = threads_[tid];
      const std::optional<Schedstat::Times> times = thread.schedstat.Read(pid, tid);
      if (!times) continue;
      const bool is_new = std::exchange(thread.pid, pid) == 0;
      thread.read_at = ClockNs();
      thread.latest = *times;
      has_read_any_ = true;
      if (!is_new) continue;
      if (skips_past_) thread.given = *times;
      const std::int64_t least_age_ns = skips_past_ ? 0 : times->running_ns + times->queued_ns;
      thread.given_until = std::min(thread.read_at - least_age_ns, (last_poll_ + thread.read_at) / 2);
    }
  }
  for (auto next = threads_.begin(); next != threads_.end();) {
    const bool has_gone = next->second.read_at < began;
    if (has_gone) GiveOut(next->first, next->second);
    next = has_gone ? threads_.erase(next) : std::next(next);
  }
  last_poll_ = began;
  skips_past_ = false;
}

void ThreadSums::GiveOut(int tid, Thread& thread) {
  // What does not fit, because the scheduler counted it late, is given out the next time.
  const auto give = [&](ThreadState state, std::int64_t wanted_ns) {
    const std::int64_t begin = thread.given_until;
    thread.given_until += std::clamp<std::int64_t>(wanted_ns, 0, thread.read_at - begin);
    findings_.Add({begin, thread.given_until, thread.pid, tid, state, true});
    return thread.given_until - begin;
  };
  thread.given.running_ns += give(ThreadState::kRunning, thread.latest.running_ns - thread.given.running_ns);
  thread.given.queued_ns += give(ThreadState::kRunnable, thread.latest.queued_ns - thread.given.queued_ns);
  give(ThreadState::kBlocked, INT64_MAX);
}

void ThreadSums::GiveOut() {
  for (auto& [tid, thread] : threads_) {
    GiveOut(tid, thread);
    const std::string name = OwnNameOf(thread.pid, tid);
    if (!name.empty() && std::exchange(thread.name, name) != name) findings_.Add(ThreadName{thread.pid, tid, name});
  }
}

}  // namespace ludus::trace
