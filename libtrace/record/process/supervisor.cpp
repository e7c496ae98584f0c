#include "libtrace/record/process/supervisor.hpp"

#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "libtrace/record/process/proc.hpp"

namespace ludus::trace {
namespace {

// A child's end comes as a signal. Waking up meanwhile only shows whether the recorder was held up.
constexpr std::int64_t kCheckClockEveryNs = 50'000'000;
constexpr std::int64_t kCheckAttachedEveryNs = 4'000'000;

// The supervisor waits for signals, and takes this one as a reason to look around.
void WakeSupervisor() { kill(getpid(), SIGCHLD); }

}  // namespace

Supervisor::~Supervisor() {
  dismissed_ = true;
  if (thread_.valid()) WakeSupervisor();
}

void Supervisor::TakeThread() {
  if (thread_.valid()) return;
  try {
    thread_ = std::async(std::launch::async, [this] {
      while (!dismissed_ && !Watch(INT64_MAX)) {
      }
    });
  } catch (const std::system_error&) {
    return;  // A late look at the program's end is then reported.
  }
}

void Supervisor::EndRunAt(std::int64_t time) {
  if (time >= end_at_) return;
  end_at_ = time;
  if (thread_.valid()) WakeSupervisor();
}

std::optional<Supervisor::Ending> Supervisor::WaitUntil(std::int64_t deadline_ns) {
  if (!thread_.valid()) return Watch(deadline_ns) ? std::optional(ending_) : std::nullopt;
  if (thread_.wait_for(std::chrono::nanoseconds(deadline_ns - ClockNs())) != std::future_status::ready)
    return std::nullopt;
  thread_.get();
  return ending_;
}

bool Supervisor::Watch(std::int64_t deadline_ns) {
  const std::int64_t latest = ending_.time + (child_ != nullptr ? kCheckClockEveryNs : kCheckAttachedEveryNs);
  const std::int64_t wake_at = std::clamp(std::min(deadline_ns, kill_at_.value_or(end_at_)), ending_.time, latest);
  const std::optional<SignalWatch::Received> signal = signals_.WaitUntil(wake_at);
  ending_.time = ClockNs();
  ending_.late_ns = std::max<std::int64_t>(ending_.time - wake_at, 0);
  if (signal) ending_.interrupted_by = signal->number;
  if (child_ != nullptr) return TendChild(signal);
  ending_.process_ended = !attachment_->Update(ending_.outcome);
  return ending_.process_ended || signal || ending_.time >= end_at_;
}

bool Supervisor::TendChild(const std::optional<SignalWatch::Received>& signal) {
  if (signal && !signal->whole_group) child_->Signal(signal->number);
  if (signal && signal->whole_group) await_orphans_until_ = ending_.time + Child::kGraceNs;
  if (child_->Reap(ending_.outcome) && (!child_->LeftOrphans() || ending_.time >= await_orphans_until_)) {
    if (!child_->LeftOrphans()) return true;
    for (const int orphan : child_->Orphans()) {
      for (const int process : TreeOf(orphan)) ending_.survivors.push_back(process);
    }
    return true;
  }
  if (ending_.time < kill_at_.value_or(end_at_)) return false;
  if (!kill_at_) await_orphans_until_ = ending_.time + 2 * Child::kGraceNs;
  child_->End(kill_at_ ? SIGKILL : SIGTERM);
  kill_at_ = ending_.time + Child::kGraceNs;
  return false;
}

}  // namespace ludus::trace
