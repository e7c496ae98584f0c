// How much a metric must add to matter, and what becomes of the parts that are too small to add that much.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "libtrace/gate/comparison.hpp"
#include "libtrace/gate/policies.hpp"
#include "libtrace/gate/statistics.hpp"

namespace ludus::trace {
namespace {

// What the kernel accounts to a process varies by this much, however little the process does.
constexpr double kLeastEvents = 100;
constexpr double kLeastBytes = 1U << 20U;
constexpr double kLeastPairedNs = 1e5;
constexpr double kLeastUnpairedNs = 5e6;
// Starting a program costs some hundreds of instructions for each variable in its environment.
constexpr double kLeastInstructions = 200'000;

double BaseCost(const Metric* metric) {
  return metric != nullptr ? std::abs(Median(metric->base)) * metric->weight : 0;
}
double AddedCost(const Metric* metric) { return Median(metric->head) * metric->weight - BaseCost(metric); }

class Materiality {
 public:
  explicit Materiality(const Comparison& comparison)
      : table_(comparison.table),
        least_ns_(comparison.by_pairs ? kLeastPairedNs : kLeastUnpairedNs),
        cpu_(table_.OfProcess(kProcessCpu)),
        waited_ns_(MostlyWaits(table_) ? BaseCost(table_.OfProcess(kProcessWall)) : 0) {}

  // In the metric's own unit.
  [[nodiscard]] double Of(const Metric& metric) const {
    const Limits& limits = metric.policy.limits;
    if (metric.kind == MetricKind::kSpanCalls) {
      const Metric& time = *table_.TimeOf(metric.part);
      return BaseCost(&time) > 0 ? OverRun(time, limits) / BaseCost(&time) * BaseCost(&metric) : 0;
    }
    return OverRun(metric, limits) / metric.weight;
  }

  // A wait that only takes up the slack which faster work has left, as for a display, delays nothing.
  [[nodiscard]] bool TakesUpSlack(const Metric& metric) const {
    if (!metric.OnBothSides() || AddedCost(&metric) <= 0) return false;
    if (IsOfBenchmark(metric.kind)) return false;
    if (metric.IsProcess(kProcessWait)) return cpu_ != nullptr && -AddedCost(cpu_) > AddedCost(&metric) / 2;
    return metric.waiting && AddedCost(table_.TotalOf(metric)) < AddedCost(&metric) / 2;
  }

  // Inlining and tidying move instructions between functions, and a random hash seed changes those of a lookup in every
  // run. So a function has not changed unless the total goes over the threshold too.
  [[nodiscard]] bool OnlyMoved(const Metric& metric) const {
    if (!metric.simulated || metric.kind != MetricKind::kFunction || metric.role == MetricRole::kTotal) return false;
    const double added = AddedCost(&metric);
    const Metric* total = table_.TotalOf(metric);
    const double in_all = AddedCost(total);
    const double threshold = std::min(metric.policy.limits.threshold, total->policy.limits.threshold);
    const double least = std::max(metric.policy.material, threshold * BaseCost(total));
    return std::abs(added) > metric.policy.material && (added > 0 ? in_all : -in_all) <= least;
  }

 private:
  [[nodiscard]] double OverRun(const Metric& metric, const Limits& limits) const {
    if (metric.IsTime() && limits.min_effect.ns) return *limits.min_effect.ns * table_.Frames();
    const double share = limits.min_effect.share;
    if (metric.IsSpanTime()) return share * BaseCost(table_.TimeOf(table_.all_spans));
    if (metric.IsProcess(kProcessMemory)) return kLeastBytes * metric.weight;
    // Waiting may start from nothing, so its threshold is taken of the program's CPU time too.
    if (metric.IsProcess(kProcessWait)) return std::max(std::max(share, limits.threshold) * BaseCost(cpu_), least_ns_);
    const double of_total = share * BaseCost(metric.role == MetricRole::kAlone ? &metric : table_.TotalOf(metric));
    const bool of_process = metric.kind >= MetricKind::kEvent && metric.name != kTraceDuration;
    if (of_process && metric.IsTime()) return std::max({of_total, share * waited_ns_, least_ns_});
    if (metric.simulated && share > 0) return std::max(of_total, kLeastInstructions);
    return std::max(of_total, metric.IsEvent() ? kLeastEvents : 0);
  }

  const MetricTable& table_;
  double least_ns_;
  const Metric* cpu_;
  double waited_ns_;
};

// Whether the user asks less of a part than of its total.
bool IsExcused(const Limits& part, const Limits& total) {
  return part.ignored || part.threshold > total.threshold || part.floor > total.floor ||
         part.tolerance > total.tolerance || part.min_effect.share > total.min_effect.share ||
         part.min_effect.ns > total.min_effect.ns;
}

// The figures of the whole program include the parts that are excused, so they may grow by that much more. The gains
// are times, or in a simulation instructions.
void AllowInWholes(const std::map<std::uint32_t, double>& gains, MetricTable& table) {
  double allowed = 0;
  for (const auto& [part, gain] : gains) allowed += gain;
  if (allowed == 0) return;
  for (Metric& metric : table.metrics) {
    const MetricKind kind = metric.kind;
    const bool is_whole = kind == MetricKind::kFrame || kind == MetricKind::kEvent || kind == MetricKind::kProcess;
    if (!is_whole || !(metric.IsTime() || metric.simulated)) continue;
    const double usual = std::max(metric.policy.material, metric.policy.limits.threshold * Median(metric.base));
    metric.policy.material = usual + allowed / metric.weight;
  }
}

}  // namespace

void WeighAndPool(Comparison& comparison) {
  MetricTable& table = comparison.table;
  const Materiality materiality(comparison);
  for (Metric& metric : table.metrics) metric.policy.material = materiality.Of(metric);

  // A part is small if it could grow by the whole tolerance and still not matter.
  std::vector<bool> small(table.metrics.size());
  std::set<std::size_t> excused_totals;
  std::map<std::uint32_t, double> excused_gains;  // By part.
  for (std::size_t index = 0; index < small.size(); ++index) {
    Metric& metric = table.metrics[index];
    const Metric* total = metric.role == MetricRole::kPart && metric.OnBothSides() ? table.TotalOf(metric) : nullptr;
    if (total == nullptr || (IsOfSpan(metric.kind) && metric.part == table.strays)) continue;
    const Limits& limits = metric.policy.limits;
    if (total->role == MetricRole::kTotal && IsExcused(limits, total->policy.limits)) {
      excused_totals.insert(table.IndexOf(*total));
      if ((metric.IsSpanTime() && !metric.IsElapsedTime()) || metric.simulated)
        excused_gains[metric.part] = std::max(excused_gains[metric.part], AddedCost(&metric));
    }
    const Metric& size = metric.IsSpanTime() ? *table.TimeOf(metric.part) : metric;
    small[index] = limits == total->policy.limits &&
                   std::max(Median(size.base), Median(size.head)) * limits.tolerance < size.policy.material;
    if (small[index]) metric.policy.standing = std::min(metric.policy.standing, Standing::kAdvisory);
  }
  table.AddSums(MetricRole::kPool, [&](const Metric& metric) { return small[table.IndexOf(metric)]; });

  const Materiality with_pools(comparison);
  for (Metric& metric : table.metrics) {
    if (metric.role == MetricRole::kPool) {
      metric.policy = table.TotalOf(metric)->policy;
      metric.policy.material = with_pools.Of(metric);
      if (metric.waiting) metric.policy.standing = std::min(metric.policy.standing, Standing::kAdvisory);
    }
    if (with_pools.TakesUpSlack(metric) || with_pools.OnlyMoved(metric)) metric.policy.standing = Standing::kReported;
  }
  // A total must not bring back what the user has excused in a part. The other parts and the pool still cover the rest.
  for (const std::size_t total : excused_totals) table.metrics[total].policy.standing = Standing::kReported;
  AllowInWholes(excused_gains, table);
}

}  // namespace ludus::trace
