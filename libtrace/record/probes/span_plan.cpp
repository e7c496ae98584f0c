#include "libtrace/record/probes/span_plan.hpp"

#include <sched.h>

#include <algorithm>
#include <cerrno>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "libtrace/base/error.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/model/span_counts.hpp"

namespace ludus::trace {
namespace {

// The program inherits our choice of CPUs.
bool MayRunOn(const CoreKind* kind) {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) != 0 ||
         std::ranges::any_of(kind->cpus, [&](int cpu) { return CPU_ISSET(cpu, &allowed); });
}

// A thread opens its counters itself, so what the recorder could open proves nothing about it.
std::string WhyUnread(int error) {
  if (error == EACCES || error == EPERM) {
    return "the program opens these counters with its own rights, and was not permitted to; lower "
           "kernel.perf_event_paranoid, add ':u' to the event, or allow perf_event_open in its sandbox and set "
           "LUDUS_TRUST_SECCOMP=1";
  }
  if (error == EMFILE) return "the program had too many open files; raise its ulimit -n";
  if (error != 0) return SystemError("their thread could not open a counter", error).what();
  return "their thread could not open or keep a counter; count fewer events, or raise ulimit -n";
}

}  // namespace

static_assert(ProbeOptions::kMostSpanEvents == probe::kMostSpanEvents);

SpanPlan::SpanPlan(const ProbeOptions& options, PerfKernel& kernel)
    : cpu_(options.span_cpu), quick_cpu_(options.quick_span_cpu), heap_(options.span_heap) {
  for (const std::string& name : options.span_events) {
    const PerfEvent event = ResolveEvent(name, kernel);
    OpenedEvent trial = OpenEvent(event, 0, true, kernel);
    if (counters_.size() + trial.encodings.size() > probe::kMostSpanCounters)
      trial.reason = "each kind of core needs a counter of its own, and a thread keeps twelve; count fewer events";
    if (!trial.uncovered.empty()) {
      // A counter stands still on a core of another kind, and nothing tells the probe so.
      const std::string kinds = DescribeKinds(trial.uncovered);
      if (std::ranges::any_of(trial.uncovered, MayRunOn)) {
        trial.reason = kinds + " do not count it, so spans there would read zero; keep off them with taskset";
      } else {
        unavailable_.push_back({fmt::format("{} of spans on {}", name, kinds),
                                "they do not count it, which matters only if the program moves itself there"});
      }
    }
    if (!trial.reason.empty()) {
      unavailable_.push_back({name + " of spans", trial.reason});
      continue;
    }
    for (const auto& [attr, kind] : trial.encodings) {
      // Interrupts, and the reading itself, run in the kernel and would count against whichever span is open.
      const bool user_only =
          attr.type != PERF_TYPE_SOFTWARE && attr.type != PERF_TYPE_TRACEPOINT && !event.asks_for_kernel;
      counters_.push_back({attr.config, attr.config1, attr.type, static_cast<std::uint16_t>(counts_.size()),
                           attr.exclude_user != 0, attr.exclude_kernel != 0 || user_only});
    }
    counts_.push_back(name);
  }
  event_count_ = counts_.size();
  if (heap_) counts_.insert(counts_.end(), {std::string(kSpanAllocations), std::string(kSpanAllocatedBytes)});
}

void SpanPlan::Ask(probe::Settings& settings) const {
  settings.span_cpu = cpu_ ? 1 : quick_cpu_ ? probe::kQuickCpu : 0;
  settings.span_heap = heap_ ? 1 : 0;
  for (const probe::SpanCounter& counter : counters_)
    settings.span_counters.at(settings.span_counter_count++) = counter;
}

void SpanPlan::Describe(Run& run) const {
  // Sorted, since the order in which they were typed does not make runs unlike.
  std::vector<std::string> names(counts_.begin(), counts_.begin() + static_cast<std::ptrdiff_t>(event_count_));
  if (cpu_) names.emplace_back("cpu");
  if (heap_) names.emplace_back("heap");
  std::sort(names.begin(), names.end());
  if (!names.empty()) run.settings["per-span"] = fmt::format("{}", fmt::join(names, ","));
  run.unavailable.insert(run.unavailable.end(), unavailable_.begin(), unavailable_.end());
}

void SpanPlan::Finish(bool had_probes, const std::vector<UnreadCounts>& unread, Run& run) const {
  if (cpu_ && !had_probes) run.unavailable.push_back({"CPU time of spans", kNoProbe});
  for (std::size_t index = 0; index < counts_.size(); ++index) {
    if (!had_probes) run.unavailable.push_back({counts_[index] + " of spans", kNoProbe});
    if (unread[index].spans == 0) continue;
    run.unavailable.push_back(
        {fmt::format("{} of {}", counts_[index], Plural(unread[index].spans, "span")),
         index < event_count_ ? WhyUnread(unread[index].error) : "the heap shim did not account for their thread"});
  }
}

}  // namespace ludus::trace
