#include "libtrace/record/tasks/task_watcher.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include <algorithm>
#include <system_error>

#include "libtrace/base/error.hpp"
#include "libtrace/record/process/proc.hpp"

namespace ludus::trace {
namespace {

constexpr std::int64_t kSettleEveryNs = 10'000'000;
constexpr std::int64_t kCutOffEveryNs = 100'000'000;

}  // namespace

TaskWatcher::TaskWatcher(Subject subject, bool running, bool with_waits, stacks::Sampler* sampler)
    : subject_(std::move(subject)),
      running_(running),
      with_waits_(with_waits),
      sampler_(sampler),
      wake_(eventfd(0, EFD_CLOEXEC)) {
  try {
    events_.emplace(subject_, running, with_waits);
  } catch (const Error& error) {
    why_no_events_ = error.what();
  }
}

void TaskWatcher::Start() {
  const std::int64_t begin = subject_.run.base_ns;
  processes_.emplace(subject_, findings_, running_, events_.has_value());
  if (with_waits_ && events_) states_.emplace(findings_);
  if (with_waits_ && !events_) sums_.emplace(findings_, begin, running_);
  if (states_ && sampler_ != nullptr) {
    blocked_.emplace(*sampler_, subject_.trace.measures.Intern(MeasureKind::kWeight, kBlockedSamples, "ns"), begin);
    next_blocked_look_ = begin;
  }
  if (running_ && states_) AddRunningThreads();
  next_settling_ = running_ ? begin : begin + kSettleEveryNs;
  next_cut_ = begin + kCutOffEveryNs;
  try {
    thread_ = std::async(std::launch::async, [this] { Run(); });
  } catch (const std::system_error&) {
    return;  // Take then does the work, less promptly.
  }
}

void TaskWatcher::AddRunningThreads() {
  for (const int pid : processes_->Pids()) {
    for (const int tid : ThreadsOf(pid)) {
      const std::optional<ProcessStat> stat = StatOf(tid);
      if (!stat || stat->is_exiting) continue;
      Pass({TaskNews::kFound, subject_.run.base_ns, pid, tid});
      Pass({stat->state == 'R' ? TaskNews::kRunning : TaskNews::kBlocked, subject_.run.base_ns, pid, tid});
      if (std::string name = OwnNameOf(pid, tid); !name.empty()) findings_.Add(ThreadName{pid, tid, std::move(name)});
    }
  }
}

void TaskWatcher::Pass(const TaskNews& news) {
  const std::int64_t ran_ns = states_ ? states_->Take(news) : 0;
  if (blocked_) blocked_->Take(news);
  if (news.kind == TaskNews::kStarted || news.kind == TaskNews::kExec || news.kind == TaskNews::kEnded)
    processes_->Take(news, ran_ns);
}

void TaskWatcher::ReadNews(std::int64_t until) {
  if (events_) events_->ReadUntil(until, [this](const TaskNews& news) { Pass(news); });
}

std::int64_t TaskWatcher::Tend() {
  const std::int64_t now = ClockNs();
  ReadNews(now);
  const std::int64_t processes_due = processes_->Tend();
  if (now >= next_cut_) {
    if (states_) states_->CutOff(now, false);
    if (blocked_) blocked_->CutOff(now, false);
    if (sums_) sums_->GiveOut();
    next_cut_ = now + kCutOffEveryNs;
  }
  // The cost of these two grows with the number of threads, and may be a tenth of a core each.
  const auto next_after = [](std::int64_t began, std::int64_t gap_ns, std::int64_t cpu_before) {
    return began + std::max(gap_ns, 10 * (ClockNs(CLOCK_THREAD_CPUTIME_ID) - cpu_before));
  };
  if (now >= next_blocked_look_) {
    const std::int64_t cpu_before = ClockNs(CLOCK_THREAD_CPUTIME_ID);
    blocked_->Look(now);
    // Regular looks could fall into step with a program's own rhythm.
    const std::int64_t gap_ns = BlockedSampler::kLookEveryNs * static_cast<std::int64_t>(900 + jitter_() % 200) / 1000;
    next_blocked_look_ = std::min(next_after(now, gap_ns, cpu_before), now + kSettleEveryNs);
  }
  if (now >= next_settling_ && with_waits_) {
    const std::int64_t cpu_before = ClockNs(CLOCK_THREAD_CPUTIME_ID);
    if (sums_) sums_->Poll(processes_->Pids());
    if (states_) {
      states_->ReadQueueTimes();
      ReadNews(ClockNs());
      states_->Settle();
    }
    next_settling_ = std::min(next_after(now, kSettleEveryNs, cpu_before), next_cut_);
  }
  return std::min({processes_due, with_waits_ ? next_settling_ : INT64_MAX, next_blocked_look_});
}

void TaskWatcher::Run() {
  // With slack, the kernel would wake us together with a sleeping thread, just when its wait is over.
  if (blocked_) prctl(PR_SET_TIMERSLACK, 1);
  std::vector<pollfd> watched{{wake_.get(), POLLIN, 0}};
  if (events_) {
    for (const Ring& ring : events_->rings()) watched.push_back({ring.descriptor(), POLLIN, 0});
  }
  while (!dismissed_) {
    std::unique_lock lock(mutex_);
    const std::int64_t wait_ns = std::max<std::int64_t>(Tend() - ClockNs(), 0);
    lock.unlock();
    const timespec timeout{wait_ns / 1'000'000'000, wait_ns % 1'000'000'000};
    ppoll(watched.data(), watched.size(), &timeout, nullptr);
  }
}

void TaskWatcher::LookAt(int pid) {
  const std::lock_guard lock(mutex_);
  if (stopped_ || !processes_) return;
  ReadNews(ClockNs());
  if (sums_) sums_->Poll(processes_->Pids());
  processes_->LookAt(pid);
}

TaskFindings TaskWatcher::Take() {
  // The caller keeps the run's time, and must not wait for a watcher that is busy.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return {};
  if (!thread_.valid() && !stopped_) Tend();
  return std::exchange(findings_, {});
}

void TaskWatcher::Dismiss() {
  dismissed_ = true;
  eventfd_write(wake_.get(), 1);
  if (thread_.valid()) thread_.wait();
}

void TaskWatcher::Stop() {
  Dismiss();
  if (thread_.valid()) thread_.get();
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  const std::int64_t now = ClockNs();
  ReadNews(now);
  if (states_) states_->CutOff(now, true);
  if (blocked_) blocked_->CutOff(now, true);
  if (sums_) {
    sums_->Poll(processes_->Pids());
    sums_->GiveOut();
  }
  processes_->Finish();
  std::vector<Unavailable>& unavailable = subject_.run.unavailable;
  if (sums_) unavailable.push_back({sums_->has_read_any() ? "waits in spans and frames" : "waits", why_no_events_});
  if (blocked_ && !blocked_->problem().empty())
    unavailable.push_back({"stacks of blocked threads", blocked_->problem()});
}

}  // namespace ludus::trace
