#include "libtrace/analysis/benchmark_table.hpp"

#include <algorithm>
#include <cmath>

namespace ludus::trace {

void BenchmarkTable::Add(const Event& span, std::string_view text) {
  kRepetitionLimit.Check(++count_);
  const BenchmarkResult result = BenchmarkResultOf(text, trace_);
  Results& results = by_name_[Index(span.name)];
  if (result.iterations) results.iterations = results.iterations.value_or(0) + *result.iterations;
  const auto add = [&](Times& times, std::optional<std::int64_t> ps, std::optional<std::int64_t> deviation_ppm) {
    if (!ps) return;
    times.ps.push_back(*ps);
    times.repetitions = result.repetitions;
    times.deviation_ppm = deviation_ppm;
  };
  add(results.wall, result.wall_ps, result.wall_deviation_ppm);
  add(results.cpu, result.cpu_ps, result.cpu_deviation_ppm);
}

std::optional<BenchmarkRow::Time> BenchmarkTable::Times::Middle() const {
  if (ps.empty()) return std::nullopt;
  std::vector<std::int64_t> sorted = ps;
  std::ranges::sort(sorted);
  const auto quantile_ns = [&](double share) {
    const double rank = share * static_cast<double>(sorted.size() - 1);
    const auto at = [&](double place) { return static_cast<double>(sorted[static_cast<std::size_t>(place)]); };
    return std::lerp(at(std::floor(rank)), at(std::ceil(rank)), rank - std::floor(rank)) / 1000;
  };
  BenchmarkRow::Time time{quantile_ns(0.5), sorted.size()};
  if (!repetitions) std::tie(time.min_ns, time.max_ns) = std::pair(quantile_ns(0), quantile_ns(1));
  if (sorted.size() > 1 && time.median_ns > 0)
    time.spread = (quantile_ns(0.75) - quantile_ns(0.25)) / 2 / time.median_ns;
  if (sorted.size() > 1 || !repetitions || !deviation_ppm) return time;
  // The quartiles of a normal distribution lie this many standard deviations from its middle.
  constexpr double kQuartile = 0.6745;
  time.count = static_cast<std::uint64_t>(std::max<std::int64_t>(*repetitions, 1));
  time.spread = kQuartile * static_cast<double>(*deviation_ppm) / 1e6;
  return time;
}

std::vector<BenchmarkRow> BenchmarkTable::Rows() const {
  std::vector<BenchmarkRow> rows;
  by_name_.ForEach([&](std::uint64_t name, const Results& results) {
    rows.push_back({std::string(trace_.strings[static_cast<StringId>(name)]), results.iterations, results.wall.Middle(),
                    results.cpu.Middle()});
  });
  return rows;
}

}  // namespace ludus::trace
