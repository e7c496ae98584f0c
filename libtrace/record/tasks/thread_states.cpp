#include "libtrace/record/tasks/thread_states.hpp"

#include <algorithm>

#include "libtrace/io/clock.hpp"
#include "libtrace/record/process/proc.hpp"

namespace ludus::trace {
namespace {

// Shorter delays are saved up until they come to this, or every wake-up would take one more event.
constexpr std::int64_t kLeastDelayNs = 50'000;

}  // namespace

void ThreadStates::Enter(int tid, Thread& thread, ThreadState state, std::int64_t time, bool is_waking) {
  if (time > thread.since) {
    if (thread.unsettled.empty()) unsettled_.push_back(tid);
    thread.unsettled.push_back({{thread.since, time, thread.pid, tid, thread.state}, is_waking});
    if (thread.state == ThreadState::kRunning) thread.ran_ns += time - thread.since;
    thread.since = time;
  }
  thread.state = state;
}

std::int64_t ThreadStates::Take(const TaskNews& news) {
  if (news.kind == TaskNews::kLost) has_lost_ = findings_.has_gaps = true;
  if (news.kind == TaskNews::kNamed) findings_.Add(ThreadName{news.pid, news.tid, news.name});
  auto known = threads_.find(news.tid);
  const bool is_switch = news.kind <= TaskNews::kBlocked;
  if (known == threads_.end()) {
    // A thread can still be switched in the moment after its end was told.
    const bool begins =
        news.kind == TaskNews::kFound || news.kind == TaskNews::kStarted || news.kind == TaskNews::kExec;
    if (!begins && !(is_switch && has_lost_)) return 0;
    const ThreadState state = news.kind == TaskNews::kStarted ? ThreadState::kRunnable : ThreadState::kRunning;
    known = threads_.emplace(news.tid, Thread{news.pid, state, news.time}).first;
    if (news.kind != TaskNews::kStarted) {
      Thread& thread = known->second;
      thread.explained_ns = thread.schedstat.Read(news.pid, news.tid).value_or(Schedstat::Times{}).queued_ns;
    }
  }
  Thread& thread = known->second;
  if (is_switch) {
    // Only a running thread is switched out. Otherwise a guess was wrong or news was lost, and the time is unknown.
    if ((news.kind == TaskNews::kRunning) == (thread.state == ThreadState::kRunning))
      thread.since = std::max(thread.since, news.time);
    const ThreadState state = news.kind == TaskNews::kRunning     ? ThreadState::kRunning
                              : news.kind == TaskNews::kPreempted ? ThreadState::kRunnable
                                                                  : ThreadState::kBlocked;
    Enter(news.tid, thread, state, news.time, thread.state == ThreadState::kBlocked);
  }
  if (news.kind != TaskNews::kEnded) return 0;
  Enter(news.tid, thread, ThreadState::kRunning, news.time);
  if (const auto times = thread.schedstat.Read(news.pid, news.tid)) thread.reading = {news.time, times->queued_ns};
  GiveOut(thread);
  thread.reading.reset();
  GiveOut(thread);
  const std::int64_t ran_ns = thread.ran_ns;
  threads_.erase(known);
  return ran_ns;
}

void ThreadStates::ReadQueueTimes() {
  for (const int tid : unsettled_) {
    const auto known = threads_.find(tid);
    if (known == threads_.end()) continue;
    Thread& thread = known->second;
    if (std::ranges::none_of(thread.unsettled, &Unsettled::ends_in_waking)) continue;
    if (const auto times = thread.schedstat.Read(thread.pid, tid)) thread.reading = {ClockNs(), times->queued_ns};
  }
}

// With a reading, those that ended before it. Without one, all of them as they are.
void ThreadStates::GiveOut(Thread& thread) {
  const std::int64_t until = thread.reading ? thread.reading->time : INT64_MAX;
  const auto end =
      std::ranges::find_if(thread.unsettled, [&](const Unsettled& each) { return each.interval.end > until; });
  std::int64_t wakings = 0;
  for (auto next = thread.unsettled.begin(); next != end; ++next) {
    const StateInterval& interval = next->interval;
    if (interval.state == ThreadState::kRunnable) thread.explained_ns += interval.end - interval.begin;
    wakings += next->ends_in_waking ? 1 : 0;
  }
  std::int64_t delays_ns = thread.reading ? thread.reading->queued_ns - thread.explained_ns : 0;
  for (auto next = thread.unsettled.begin(); next != end; ++next) {
    StateInterval interval = next->interval;
    const std::int64_t share_ns = next->ends_in_waking ? std::max(delays_ns / wakings--, kLeastDelayNs) : 0;
    const std::int64_t delay_ns = share_ns <= delays_ns ? std::min(share_ns, interval.end - interval.begin) : 0;
    delays_ns -= delay_ns;
    interval.end -= delay_ns;
    findings_.Add(interval);
    findings_.Add({interval.end, interval.end + delay_ns, interval.pid, interval.tid, ThreadState::kRunnable});
  }
  if (thread.reading)
    thread.explained_ns = thread.reading->queued_ns - std::clamp<std::int64_t>(delays_ns, 0, kLeastDelayNs);
  thread.unsettled.erase(thread.unsettled.begin(), end);
}

void ThreadStates::Settle() {
  std::erase_if(unsettled_, [&](int tid) {
    const auto known = threads_.find(tid);
    if (known == threads_.end()) return true;
    Thread& thread = known->second;
    // One that woke after the readings were taken waits for the next, unless that never comes.
    const bool awaits_reading = !thread.reading && !std::exchange(thread.was_passed_over, true) &&
                                std::ranges::any_of(thread.unsettled, &Unsettled::ends_in_waking);
    if (awaits_reading) return false;
    GiveOut(thread);
    thread.reading.reset();
    thread.was_passed_over = false;
    return thread.unsettled.empty();
  });
}

void ThreadStates::CutOff(std::int64_t now, bool is_last) {
  // The end of a blocked interval may yet prove to be a wait for a CPU, so some of it is held back.
  constexpr std::int64_t kHeldBackNs = 50'000'000;
  for (auto next = threads_.begin(); next != threads_.end();) {
    auto& [tid, thread] = *next;
    const bool is_long = now - thread.since > 2 * kHeldBackNs;
    const bool has_gone =
        is_long && (has_lost_ || thread.state == ThreadState::kRunning) && !ThreadExists(thread.pid, tid);
    // The scheduler counts a wait for a CPU only when it is over.
    if (!has_gone && (is_last || (is_long && thread.state != ThreadState::kRunnable)))
      Enter(tid, thread, thread.state, is_last || thread.state == ThreadState::kRunning ? now : now - kHeldBackNs);
    if (has_gone || is_last) GiveOut(thread);
    next = has_gone ? threads_.erase(next) : std::next(next);
  }
}

}  // namespace ludus::trace
