#include "libtrace/experiment/supervisor.hpp"

#include <sched.h>

#include <algorithm>

#include "libtrace/io/clock.hpp"
#include "libtrace/record/process/child.hpp"
#include "libtrace/record/process/proc.hpp"

namespace ludus::trace {
namespace {

constexpr std::int64_t kWatchEveryNs = 2'000'000;
constexpr std::int64_t kTrimOutputEveryNs = 20'000'000;
// Longer than a recorder waits for its program's orphans, so that it can still remove its temporary files.
constexpr std::int64_t kRecorderGraceNs = Child::kGraceNs * 3 / 2;

void WatchDescendants(Job& job) {
  JobOutcome& outcome = job.outcome();
  for (const int process : TreeOf(job.pid())) {
    if (process == job.pid()) continue;
    outcome.threads = std::max(outcome.threads, static_cast<std::uint32_t>(ThreadsOf(process).size()));
    AddCodeFilesOf(process, outcome.code);
  }
}

// A recorder passes on a request to end, but not SIGKILL.
void KillWithDescendants(int pid) {
  for (const int process : TreeOf(pid)) kill(process, SIGKILL);
}

}  // namespace

void RunTogether(const std::vector<Assignment>& assignments, const Supervision& how, SignalWatch& signals) {
  // The scheduler put us where there was room.
  const std::optional<int> cpu = how.on_one_cpu ? std::optional(std::max(sched_getcpu(), 0)) : std::nullopt;
  std::vector<Job*> jobs;
  jobs.reserve(assignments.size());
  for (const auto [job, task] : assignments) jobs.emplace_back(job)->Start(task, cpu);

  bool interrupted = false;
  bool asked_to_end = false;
  for (std::int64_t deadline = how.deadline_ns; !jobs.empty();) {
    const std::int64_t pause = how.watch_descendants ? kWatchEveryNs : kTrimOutputEveryNs;
    const auto signal = signals.WaitUntil(std::min(deadline, ClockNs() + pause));
    std::erase_if(jobs, [](Job* job) { return job->HasEnded(); });
    const bool overdue = ClockNs() >= deadline;
    for (Job* job : jobs) {
      job->output().Trim();
      JobOutcome& outcome = job->outcome();
      if (how.watch_descendants) WatchDescendants(*job);
      if (how.while_running) how.while_running(*job);
      outcome.overdue |= overdue;
      if (overdue && asked_to_end) {
        KillWithDescendants(job->pid());
      } else if (overdue || (signal && !signal->whole_group)) {
        kill(job->pid(), SIGTERM);
      }
    }
    interrupted |= signal.has_value();
    if (!signal && !overdue) continue;
    asked_to_end = true;
    deadline = ClockNs() + kRecorderGraceNs;
  }
  if (interrupted) throw Interrupted();
}

}  // namespace ludus::trace
