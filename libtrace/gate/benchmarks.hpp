#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "libtrace/gate/metric_table.hpp"

// What the gate makes of a harness's results. Each benchmark is its own total.

namespace ludus::trace {

std::set<std::string> BenchmarksIn(const Capture& capture);

// The benchmarks that failed or were skipped in any run, each with the reason.
std::map<std::string, std::string> FailedBenchmarks(const Capture& capture);

// hyperfine names a benchmark after its command, which differs between two builds. So if each side has one benchmark,
// under another name, this gives the base with the head's name for it.
std::optional<Capture> WithLoneBenchmarkRenamed(const Capture& base, const Capture& head);

// Whether the run is of Google Benchmark, with no option that fixes the number of iterations.
bool RunsHarnessByClock(const RunMetrics& metrics);

// Sets `has_benchmarks`, and marks both times of a benchmark as `waiting` if its CPU time says little about it.
void MarkBenchmarks(MetricTable& table);

}  // namespace ludus::trace
