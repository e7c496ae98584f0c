#include <algorithm>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/gate/comparison.hpp"
#include "libtrace/gate/statistics.hpp"

namespace ludus::trace {
namespace {

// A name has several metrics. Unless the budget says which, it means a span's typical time, and a counter's reading, so
// that a failure before the first sample is not missed.
bool Applies(const Budget& budget, const Metric& metric, const MetricTable& table) {
  if (metric.measured_head.empty() || !budget.selector.Selects(metric)) return false;
  if (budget.selector.kind == ToString(metric.kind)) return true;
  if (metric.kind == MetricKind::kFunction ||
      (metric.IsProcess(kTraceDuration) && budget.selector.match != metric.name))
    return false;
  if (metric.kind == MetricKind::kBenchmarkWall) return metric.waiting;
  if (metric.kind == MetricKind::kBenchmarkCpu) return !metric.waiting && metric.OnBothSides();
  if (metric.kind == MetricKind::kSpanCounter) return !budget.selector.SelectsSpanOf(metric);
  // A reading comes straight after its rise.
  if (metric.kind == MetricKind::kCounter)
    return &metric == &table.metrics.back() || (&metric + 1)->kind != MetricKind::kCounterEnd;
  return !IsOfSpan(metric.kind) || metric.kind == MetricKind::kSpanTypical;
}

void CheckUnit(const Budget& budget, const Budget::Bound& bound, const Metric& metric) {
  if (bound.amount.Approximate() == 0 || (bound.unit == "ns") == metric.IsTime()) {
    if (bound.unit != "bytes" || metric.unit == "bytes" || metric.unit.empty()) return;
  }
  throw Error(fmt::format("{}: the limit for {} must be {}", budget.selector.origin, metric.FullName(),
                          metric.IsTime()          ? R"(a time, as in "16.6ms")"
                          : metric.unit == "bytes" ? R"(a size, as in "512M")"
                                                   : "a plain number"));
}

// Whether a wall time in a duet may be over the limit only for the other program's turns.
bool MayBePartners(const Metric& metric, Number limit, const MetricTable& table) {
  if (!metric.waiting) return metric.IsElapsedTime();
  return Median(table.Of(metric.part, MetricKind::kSpanCpu)->head) / metric.weight <= limit.Approximate();
}

BudgetCheck Check(const Budget& budget, Number limit, bool is_ceiling, const Metric& metric, bool may_be_partners) {
  // One slow run may be the machine's doing; one failed allocation is the program's.
  const std::vector<Number>& values = metric.measured_head;
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  const Number value = metric.IsTime() ? MedianOf(values) : is_ceiling ? *most : *least;
  BudgetCheck check{budget.selector.origin, 0, value, limit, is_ceiling};
  const bool broken = is_ceiling ? limit < value : value < limit;
  if (broken && is_ceiling && may_be_partners) {
    check.reason = "a duet's wall times include the other program's turns";
  } else if (!broken) {
    const bool only_peak_known = !is_ceiling && metric.kind == MetricKind::kGauge;
    check.reason = only_peak_known ? "a gauge is measured by its peak, which cannot show that it stayed this high"
                                   : metric.head_damage;
  }
  check.verdict = !check.reason.empty() ? Verdict::kInconclusive : broken ? Verdict::kRegressed : Verdict::kUnchanged;
  return check;
}

}  // namespace

std::vector<BudgetCheck> CheckBudgets(const MetricTable& table, const std::vector<Budget>& budgets, Design design) {
  std::vector<BudgetCheck> checks;
  for (const Budget& budget : budgets) {
    const std::size_t before = checks.size();
    for (std::uint32_t index = 0; index < table.metrics.size(); ++index) {
      const Metric& metric = table.metrics[index];
      if (!Applies(budget, metric, table)) continue;
      for (const bool is_ceiling : {true, false}) {
        const std::optional<Budget::Bound>& bound = is_ceiling ? budget.most : budget.least;
        if (!bound) continue;
        CheckUnit(budget, *bound, metric);
        const bool may_be_partners = design == Design::kDuet && MayBePartners(metric, bound->amount, table);
        checks.emplace_back(Check(budget, bound->amount, is_ceiling, metric, may_be_partners)).metric = index;
      }
    }
    if (checks.size() == before) {
      throw Error(fmt::format("{}: the budget for '{}' matches no metric of the head; diff --format csv lists them all",
                              budget.selector.origin, budget.selector.match));
    }
  }
  return checks;
}

}  // namespace ludus::trace
