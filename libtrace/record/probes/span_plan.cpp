#include "libtrace/record/probes/span_plan.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "libtrace/base/units.hpp"
#include "libtrace/model/span_counts.hpp"
#include "libtrace/record/counters/perf_events.hpp"

namespace ludus::trace {

static_assert(ProbeOptions::kMostSpanEvents == probe::kMostSpanEvents);

SpanPlan::SpanPlan(const ProbeOptions& options) : cpu_(options.span_cpu), heap_(options.span_heap) {
  for (const std::string& name : options.span_events) {
    const PerfEvent event = ResolveEvent(name);
    const OpenedEvent trial = OpenEvent(event, 0, true);
    if (trial.descriptors.empty()) {
      unavailable_.push_back({name + " of spans", trial.reason});
      continue;
    }
    for (const perf_event_attr& attr : event.encodings) {
      // Interrupts, and the reading itself, run in the kernel and would count against whichever span is open.
      const bool user_only =
          attr.type != PERF_TYPE_SOFTWARE && attr.type != PERF_TYPE_TRACEPOINT && name.find(":k") == std::string::npos;
      counters_.push_back({attr.config, attr.config1, attr.type, static_cast<std::uint16_t>(counts_.size()),
                           attr.exclude_user != 0, attr.exclude_kernel != 0 || trial.kernel_excluded || user_only});
    }
    counts_.push_back(name);
  }
  event_count_ = counts_.size();
  if (heap_) counts_.insert(counts_.end(), {std::string(kSpanAllocations), std::string(kSpanAllocatedBytes)});
}

void SpanPlan::Ask(probe::Settings& settings) const {
  settings.span_cpu = cpu_ ? 1 : 0;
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

void SpanPlan::Finish(bool had_probes, const std::vector<std::uint64_t>& unread, Run& run) const {
  if (cpu_ && !had_probes) run.unavailable.push_back({"CPU time of spans", kNoProbe});
  for (std::size_t index = 0; index < counts_.size(); ++index) {
    if (!had_probes) run.unavailable.push_back({counts_[index] + " of spans", kNoProbe});
    if (unread[index] == 0) continue;
    run.unavailable.push_back(
        {fmt::format("{} of {}", counts_[index], Plural(unread[index], "span")),
         index < event_count_ ? "their thread could not open or keep a counter; count fewer events, or raise ulimit -n"
                              : "the heap shim did not account for their thread"});
  }
}

}  // namespace ludus::trace
