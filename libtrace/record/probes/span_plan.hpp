#pragma once

#include <string>
#include <vector>

#include "libtrace/model/run.hpp"
#include "libtrace/record/counters/perf_events.hpp"
#include "libtrace/record/probes/decoding/probe_context.hpp"
#include "libtrace/record/probes/probe_options.hpp"
#include "libtrace/target/shared/probe_layout.hpp"

namespace ludus::trace {

// What each span is to be measured by: as much of what was asked for as this machine can count.
class SpanPlan {
 public:
  // Throws Error for a name that no processor has.
  explicit SpanPlan(const ProbeOptions& options, PerfKernel& kernel = ThisKernel());

  void Ask(probe::Settings& settings) const;
  // Its settings, and what it must do without.
  void Describe(Run& run) const;
  // `unread` tells, for each of the counts, how many spans came without it.
  void Finish(bool had_probes, const std::vector<UnreadCounts>& unread, Run& run) const;

  // In the order in which a probe writes them.
  [[nodiscard]] const std::vector<std::string>& counts() const { return counts_; }

 private:
  bool cpu_;
  bool quick_cpu_;
  bool heap_;
  std::vector<probe::SpanCounter> counters_;
  std::vector<std::string> counts_;
  std::size_t event_count_ = 0;
  std::vector<Unavailable> unavailable_;
};

}  // namespace ludus::trace
