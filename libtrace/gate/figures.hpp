#pragma once

#include <set>
#include <string>
#include <vector>

#include "libtrace/analysis/benchmark_table.hpp"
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
void AddBenchmarkFigures(const BenchmarkTable& benchmarks, std::vector<Figure>& figures);
void AddCounterFigures(const CounterTable& counters, const Run& run, std::vector<Figure>& figures);
// The summary's GPU figures, with typical times in place of means.
void AddGpuFigures(const GpuTable& gpu, std::uint64_t cpu_frames, std::vector<Figure>& figures);

}  // namespace ludus::trace
