#pragma once

#include "libtrace/analysis/summary.hpp"
#include "libtrace/report/report.hpp"

// The tables that summary_report.cpp puts together. `most_rows` limits a list that the Summary holds in full.

namespace ludus::trace {

Table TabulateRuns(const Summary& summary);
// What was run, how it ended, and what it cost. Repeated runs give the median and the range.
std::vector<std::string> RunLines(const Summary& summary);

Table TabulateSpans(const Summary& summary);
Table TabulateUnfinished(const Summary& summary, std::size_t most_rows);

Table TabulateFrames(const Summary& summary);
Table TabulateWorstFrames(const Summary& summary);
inline constexpr const char* kOutsideSpans = "outside any span";
// What the frame's own thread was doing, in words; nothing if that is not known.
std::vector<std::pair<std::string_view, WorstFrame::Part>> StatesOf(const WorstFrame& frame);
// A function, with its share of a frame's stack samples.
std::string SampledText(const WorstFrame::Function& function);
// A gauge that stood out in a frame, against its usual value.
std::string PressureText(const WorstFrame::Pressure& gauge);

inline constexpr const char* kGpuTitle = "GPU";
Table TabulateGpu(const Summary& summary);
Table TabulateGpuPasses(const Summary& summary, std::size_t most_rows);

Table TabulateMemory(const Summary& summary);
Table TabulateMemoryDomains(const Summary& summary, std::size_t most_rows);
// A domain's allocations, its peak, and what was live at the end.
std::string DomainLine(const Summary& summary, const MemoryFigures::Domain& domain);

Table TabulateSeries(const Summary& summary);
// People get the cumulative series and the gauges apart, less those that another section covers.
Table TabulateSeriesForPeople(const Summary& summary, bool cumulative, std::size_t most_rows);
// A value in the series' unit, with a ~ if it was scaled up from part of the time.
std::string SeriesValueText(const CounterTotals& totals, Number value);

Table TabulateStacks(const FunctionFigures& functions);
Table TabulateWeight(const FunctionFigures& functions);
Table TabulateOwners(const Summary& summary);
Table TabulateFunctions(const FunctionFigures& functions, bool as_tree);

Table TabulateBenchmarks(const Summary& summary, std::size_t most_rows);

Table TabulateThreads(const Summary& summary, std::size_t most_rows);
Table TabulateProcesses(const Summary& summary);
Table TabulateProcessesForPeople(const Summary& summary, std::size_t most_rows);

}  // namespace ludus::trace
