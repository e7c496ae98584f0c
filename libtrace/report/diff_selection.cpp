// Which metrics a report speaks of.

#include <algorithm>
#include <cmath>
#include <set>

#include "libtrace/gate/judge.hpp"
#include "libtrace/report/diff_report.hpp"

namespace ludus::trace {

std::vector<const Metric*> MetricsWhere(const Comparison& comparison, const MetricTest& holds) {
  std::vector<const Metric*> chosen;
  for (const Metric& metric : comparison.table.metrics) {
    if (holds(metric)) chosen.push_back(&metric);
  }
  return chosen;
}

std::vector<const Metric*> PartsWhere(const Comparison& comparison, const MetricTest& holds) {
  std::vector<const Metric*> chosen = MetricsWhere(comparison, holds);
  std::ranges::stable_sort(chosen, std::greater(), [](const Metric* metric) {
    return std::tuple(metric->role == MetricRole::kPart, metric->share, metric->policy.standing,
                      metric->kind == MetricKind::kSpanCpu);
  });
  std::set<std::uint32_t> seen;
  std::erase_if(chosen,
                [&](const Metric* metric) { return metric->IsSpanTime() && !seen.insert(metric->part).second; });
  return chosen;
}

std::vector<const Metric*> OnlyIn(const Comparison& comparison, bool head) {
  return MetricsWhere(comparison, [head](const Metric& metric) {
    const bool repeats_another = metric.kind == MetricKind::kCounterEnd || metric.IsProcess(kTraceDuration) ||
                                 metric.kind == MetricKind::kBenchmarkCpu ||
                                 (IsOfSpan(metric.kind) && metric.kind != MetricKind::kSpanTypical);
    return (head ? metric.base : metric.head).empty() && !repeats_another;
  });
}

std::optional<double> RuledOut(const Comparison& comparison) {
  if (std::min(comparison.base_runs, comparison.head_runs) < kFewestRuns) return std::nullopt;
  double widest = 0;
  bool any_estimated = false;
  for (const Metric* metric : MetricsWhere(comparison, &Metric::Decisive)) {
    const Judgement& judgement = metric->judgement;
    if (IsOfBenchmark(metric->kind) && std::min(metric->base.size(), metric->head.size()) < kFewestRuns)
      return std::nullopt;
    any_estimated |= !judgement.exact;
    // No change under the floor is ever told from noise, however narrow an interval is.
    widest = std::max({widest, judgement.ruled_out.value_or(0), judgement.high.value_or(0), Limits{}.floor});
  }
  return any_estimated ? std::optional(widest) : std::nullopt;
}

Sensitivity SensitivityOf(const Comparison& comparison) {
  std::vector<const Metric*> chosen = MetricsWhere(comparison, [&](const Metric& metric) {
    const bool of_spans = (metric.IsSpanTime() && metric.role == MetricRole::kPart) || !comparison.table.shares_spans;
    return metric.policy.standing == Standing::kRequired && of_spans && metric.IsTime() && metric.judgement.detectable;
  });
  if (chosen.empty()) return {};
  std::ranges::stable_sort(chosen, {}, [](const Metric* metric) { return metric->judgement.detectable; });
  return {chosen[(chosen.size() - 1) / 2], chosen.back()};
}

}  // namespace ludus::trace
