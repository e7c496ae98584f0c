#pragma once

#include <map>
#include <string>
#include <vector>

#include "libtrace/analysis/gpu/gpu_table.hpp"
#include "libtrace/analysis/histogram.hpp"
#include "libtrace/analysis/series/counter_table.hpp"
#include "libtrace/gate/run_metrics.hpp"

// The measurements of a run that are not about spans.

namespace ludus::trace {

Typical TypicalOf(const Histogram& durations);

// The names of the events that the kernel counted.
std::set<std::string> CountedEvents(const Run& run);

void AddProcessFigures(const Run& run, std::vector<Figure>& figures);
void AddFrameFigures(const Histogram& durations, std::vector<Figure>& figures);
void AddCounterFigures(const CounterTable& counters, const Run& run, std::vector<Figure>& figures);

// The summary's GPU figures, with typical times in place of means.
class GpuMeasures {
 public:
  explicit GpuMeasures(const Trace& trace) : trace_(trace), table_(trace) {}

  // Takes any event, in time order.
  void Add(const Event& event, const Batch& batch);
  void AddFigures(std::uint64_t cpu_frames, std::vector<Figure>& figures) const;

 private:
  struct Durations {
    Histogram from_events;
    Histogram from_series;  // The same passes again, where a trace has both.
  };

  Durations& Of(StringId label) { return passes_[std::string(GpuTable::PassName(trace_.strings[label]))]; }

  const Trace& trace_;
  GpuTable table_;
  std::map<std::string, Durations> passes_;
  Histogram frames_;
};

}  // namespace ludus::trace
