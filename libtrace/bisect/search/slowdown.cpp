#include "libtrace/bisect/search/slowdown.hpp"

#include <algorithm>
#include <cmath>

namespace ludus::trace {
namespace {

// A wait or a function's samples that grew by more than this began near zero, where ratios are mostly noise.
constexpr double kGrowthFromNearZero = 4;
constexpr double kSmallestRatio = 1e-9;

// A machine that drifts multiplies all times, and leaves their ratios as they were. An exact count does not drift.
bool IsBestComparedByRatio(const Metric& metric) {
  const Judgement& judgement = metric.judgement;
  if (judgement.exact || !judgement.change || *judgement.change <= -1) return false;
  const bool may_be_near_zero = metric.kind == MetricKind::kFunction || metric.IsProcess(kProcessWait);
  return !may_be_near_zero || *judgement.change < kGrowthFromNearZero;
}

}  // namespace

FollowedMetric::FollowedMetric(const Metric& metric) : metric_(metric), by_ratio_(IsBestComparedByRatio(metric)) {}

std::optional<FollowedMetric> FollowedMetric::Choose(const Comparison& comparison, const std::string& glob) {
  const std::vector<Metric>& metrics = comparison.table.metrics;
  const Selector selector{glob};
  for (const Finding& finding : comparison.findings) {
    const Metric& evidence = metrics[finding.metric];
    if (selector.Selects(evidence)) return FollowedMetric(evidence);
  }
  const auto found = std::ranges::find_if(
      metrics, [&](const Metric& metric) { return metric.Regressed() && selector.Selects(metric); });
  return found != metrics.end() ? std::optional(FollowedMetric(*found)) : std::nullopt;
}

const Metric* FollowedMetric::In(const Comparison& comparison) const {
  std::vector<const Metric*> namesakes;
  for (const Metric& metric : comparison.table.metrics) {
    if (metric.kind != metric_.kind || metric.name != metric_.name || !metric.OnBothSides()) continue;
    if (metric.path == metric_.path) return &metric;
    namesakes.push_back(&metric);
  }
  // A span's path is that of its heaviest caller, which may differ from one commit to another.
  if (namesakes.size() == 1) return namesakes.front();
  // The recorder cannot tell a program's waiting in every run, but a longer wait adds as much to the wall time.
  return metric_.IsProcess(kProcessWait) ? comparison.table.OfProcess(kProcessWall) : nullptr;
}

Slowdown FollowedMetric::SlowdownOf(const Metric& metric) const {
  const Judgement& judgement = metric.judgement;
  const double sign = metric.policy.direction == Direction::kLessIsWorse ? -1 : 1;
  const double before = std::abs(judgement.before);
  const double added = judgement.after - judgement.before;
  const double margin = judgement.most_added - sign * added;
  const double unit = metric.name == metric_.name && before > 0 ? before : std::abs(metric_.judgement.before);
  const auto on_scale = [&](double amount) {
    return sign * (by_ratio_ ? std::log(std::max(1 + amount / unit, kSmallestRatio)) : amount * metric.weight);
  };
  const double one_end = on_scale(judgement.low ? *judgement.low * before : added - margin);
  const double other_end = on_scale(judgement.high ? *judgement.high * before : added + margin);
  return {on_scale(added), std::min(one_end, other_end), std::max(one_end, other_end), metric.Regressed(), judgement};
}

}  // namespace ludus::trace
