#include "libtrace/gate/benchmarks.hpp"

#include <algorithm>

#include "libtrace/gate/statistics.hpp"
#include "libtrace/model/benchmarks.hpp"

namespace ludus::trace {
namespace {

// Busy neighbours seldom leave a benchmark less than this share of a CPU.
constexpr double kLeastCpuShare = 0.25;

// Google Benchmark puts these in the name of a benchmark whose author chose the wall clock.
bool AsksForWallTime(const std::string& name) {
  return name.find("/real_time") != std::string::npos || name.find("/manual_time") != std::string::npos;
}

}  // namespace

std::set<std::string> BenchmarksIn(const Capture& capture) {
  std::set<std::string> names;
  for (const RunMetrics& metrics : capture) {
    for (const Figure& figure : metrics.figures) {
      if (IsOfBenchmark(figure.kind)) names.insert(figure.name);
    }
  }
  return names;
}

std::map<std::string, std::string> FailedBenchmarks(const Capture& capture) {
  std::map<std::string, std::string> reasons;
  for (const RunMetrics& metrics : capture) {
    for (const Unavailable& item : metrics.run.unavailable) {
      if (item.name.starts_with(kLackingBenchmark))
        reasons.emplace(item.name.substr(kLackingBenchmark.size()), item.reason);
    }
  }
  return reasons;
}

std::optional<Capture> WithLoneBenchmarkRenamed(const Capture& base, const Capture& head) {
  const std::set<std::string> before = BenchmarksIn(base);
  const std::set<std::string> after = BenchmarksIn(head);
  if (before.size() != 1 || after.size() != 1 || before == after) return std::nullopt;
  if (!FailedBenchmarks(base).empty() || !FailedBenchmarks(head).empty()) return std::nullopt;
  const std::string& old_name = *before.begin();
  Capture renamed = base;
  for (RunMetrics& metrics : renamed) {
    for (Figure& figure : metrics.figures) {
      if (IsOfBenchmark(figure.kind) || figure.name.starts_with(old_name + "."))
        figure.name.replace(0, old_name.size(), *after.begin());
    }
  }
  return renamed;
}

bool RunsHarnessByClock(const RunMetrics& metrics) {
  bool is_harness =
      std::ranges::count(metrics.calls.calls, "benchmark::RunSpecifiedBenchmarks", &CallTree::Call::name) > 0;
  for (const std::string& word : metrics.run.command) {
    if (word.starts_with("--benchmark_min_time=") && word.ends_with('x')) return false;
    for (const std::string_view option : {"filter=", "format=", "min_time=", "out=", "repetitions="})
      is_harness |= word.starts_with(std::string("--benchmark_").append(option));
  }
  return is_harness;
}

void MarkBenchmarks(MetricTable& table) {
  std::map<std::string_view, Metric*> cpu_times;
  for (Metric& metric : table.metrics) {
    if (metric.kind == MetricKind::kBenchmarkCpu && metric.OnBothSides()) cpu_times[metric.name] = &metric;
  }
  for (Metric& wall : table.metrics) {
    if (wall.kind != MetricKind::kBenchmarkWall) continue;
    table.has_benchmarks = wall.waiting = true;
    Metric* const cpu = cpu_times[wall.name];
    if (cpu == nullptr) continue;
    cpu->waiting = wall.waiting = AsksForWallTime(wall.name) ||
                                  Median(cpu->base) < kLeastCpuShare * Median(wall.base) ||
                                  Median(cpu->head) < kLeastCpuShare * Median(wall.head);
  }
}

}  // namespace ludus::trace
