#include <algorithm>
#include <cmath>

#include "libtrace/gate/judge.hpp"
#include "libtrace/gate/policies.hpp"
#include "libtrace/gate/statistics.hpp"

namespace ludus::trace {
namespace {

constexpr double kDriftQuantile = 0.75;
// A proof must stand out from the drift, and from the spread within a run, by this factor.
constexpr double kStandsOut = 4;
// A state of the machine can last for a whole block of runs, and double one small part in all of them. So what a part
// adds must also stand out from the drift of its total, by this factor.
constexpr double kStandsOutOfTotal = 2;
// On a busy machine the spans' wall times scatter, and a span that waits for memory can then move alone.
constexpr double kBusyQuantile = 0.9;
// The fewest other parts, or frames or calls within a run, that say anything about noise.
constexpr std::size_t kEnough = 5;
// With none of those, noise is taken to explain this much.
constexpr double kUnknownNoise = 0.3;
// A function with fewer samples in a run doubles or halves by chance, so it says nothing about the machine's drift.
constexpr double kFewestSamplesOfPeer = 10;

double Movement(const Metric& metric) { return std::abs(std::log(Median(metric.head) / Median(metric.base))); }

bool IsPeer(const Metric& metric) {
  if ((metric.role != MetricRole::kPart && !IsOfBenchmark(metric.kind)) || !metric.counter.empty() ||
      metric.policy.limits.ignored)
    return false;
  const double lesser = std::min(Median(metric.base), Median(metric.head));
  return lesser > 0 && lesser >= kFewestSamplesOfPeer * metric.sample_weight;
}

// The number of a function's samples varies at least as a Poisson count does, which even one run can tell.
double ErrorOf(const std::vector<Number>& values, const Metric& metric) {
  const auto [mean, error] = MeanOf(Approximately(values));
  return std::max(error, std::sqrt(metric.sample_weight * std::abs(mean) / static_cast<double>(values.size())));
}

}  // namespace

UnpairedNoise::UnpairedNoise(const MetricTable& table) : table_(table), mostly_waits_(MostlyWaits(table)) {
  for (const Metric& metric : table.metrics) {
    if (IsPeer(metric)) movements_.at(Index(metric.kind)).push_back(Movement(metric));
  }
  for (std::vector<double>& movements : movements_) std::ranges::sort(movements);
}

double UnpairedNoise::Drift(MetricKind kind, const Metric& metric, double quantile) const {
  const std::vector<double>& movements = movements_.at(Index(kind));
  const bool is_among = IsPeer(metric) && IsOfSpan(kind) == IsOfSpan(metric.kind);
  if (movements.size() <= (is_among ? 1U : 0U)) return 0;
  const auto rank = static_cast<std::size_t>(quantile * static_cast<double>(movements.size() - (is_among ? 2 : 1)));
  return movements[is_among && kind == metric.kind && movements[rank] >= Movement(metric) ? rank + 1 : rank];
}

EstimatedChange UnpairedNoise::ChangeOf(const Metric& metric, double false_alarms) const {
  const double before = Median(metric.base);
  const double after = Median(metric.head);
  const bool has_ratio = before > 0 && after > 0;
  EstimatedChange estimate{before, has_ratio, has_ratio ? std::log(after / before) : after - before};
  if (metric.policy.limits.threshold_given) return estimate;

  const double error = std::hypot(ErrorOf(metric.base, metric) / (has_ratio ? before : 1),
                                  ErrorOf(metric.head, metric) / (has_ratio ? after : 1));
  if (error > 0) {
    const std::size_t runs = metric.base.size() + metric.head.size();
    const std::size_t freedom = metric.sample_weight > 0 ? SIZE_MAX : runs - 2;
    estimate.interval = error * StudentQuantile(kAlpha / 2, freedom);
    estimate.proof = error * StudentQuantile(false_alarms, freedom);
  }
  // A benchmark's counters are often rates.
  const bool follows_load = table_.has_benchmarks || (metric.VariesWithLoad() && !metric.simulated);
  if (!has_ratio || !follows_load) return estimate;

  const bool has_peers = metric.counter.empty() && (metric.role != MetricRole::kAlone ||
                                                    metric.kind == MetricKind::kGpuTime || IsOfBenchmark(metric.kind));
  const MetricKind spans = metric.IsElapsedTime() ? MetricKind::kSpanTotal : MetricKind::kSpanTypical;
  const MetricKind parts = movements_.at(Index(spans)).empty() ? MetricKind::kFunction : spans;
  const MetricKind peers = has_peers ? metric.kind : parts;
  const double drift = Drift(peers, metric, kDriftQuantile);
  estimate.interval = std::max(estimate.interval, drift);
  const bool has_several_runs = std::min(metric.base.size(), metric.head.size()) >= kFewestRuns;
  const bool is_part = metric.role == MetricRole::kPart || metric.role == MetricRole::kPool;
  const Metric* total = has_several_runs && is_part ? table_.TotalOf(metric) : nullptr;
  // A part's median over several runs leaves out the busy moments, unless it counts the waits for a CPU.
  const bool feels_busy = metric.kind != MetricKind::kGpuTime && (total == nullptr || metric.IsElapsedTime());
  const double busy = feels_busy ? Drift(MetricKind::kSpanTotal, metric, kBusyQuantile) : 0;
  estimate.proof = std::max(estimate.proof, kStandsOut * drift + busy);
  if (total != nullptr) {
    const double share = before * metric.weight / (Median(total->base) * total->weight);
    estimate.proof = std::max(estimate.proof, std::log1p(kStandsOutOfTotal * drift / share));
  }
  if (has_several_runs) return estimate;

  // One long turn of a neighbour can be most of an elapsed time, though not of a median or of a long sleep.
  const bool is_robust = IsOfBenchmark(metric.kind)
                             ? metric.samples >= kEnough || metric.waiting
                             : metric.name == kMedianFrame || (metric.name == kProcessWall && mostly_waits_);
  if (metric.IsElapsedTime() && !is_robust) {
    estimate.proof = HUGE_VAL;
  } else if (metric.samples >= kEnough) {
    estimate.proof += kStandsOut * metric.spread;
  } else if (!has_peers || movements_.at(Index(peers)).size() <= kEnough) {
    estimate.proof = std::max(estimate.proof, kUnknownNoise);
  }
  return estimate;
}

}  // namespace ludus::trace
