#include "libtrace/gate/judge.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "libtrace/gate/comparison.hpp"
#include "libtrace/gate/statistics.hpp"

namespace ludus::trace {
namespace {

// So that a change of exactly a limit is not over it, however the arithmetic rounds.
constexpr double kRounding = 1 + 1e-9;
// A metric that is known to repeat may still differ by this share of its threshold from run to run.
constexpr double kJitter = 0.5;
// Unless the user says otherwise, unpaired runs prove no smaller change.
constexpr double kUnpairedThreshold = 0.10;

bool IsExact(const Metric& metric) {
  const auto repeats = [&](const std::vector<Number>& values) {
    const auto [least, most] = std::minmax_element(values.begin(), values.end());
    return most->Approximate() - least->Approximate() <=
           kJitter * metric.policy.limits.threshold * std::abs(Median(values));
  };
  return metric.policy.exact && repeats(metric.base) && repeats(metric.head);
}

// Noise multiplies a time, so pairs are compared by their ratio. Samples and waits may be near zero, where ratios are
// wild.
EstimatedChange PairedChange(const Metric& metric, double to_interval, double to_proof) {
  const std::vector<double> base = Approximately(metric.base);
  std::vector<double> changes = Approximately(metric.head);
  const bool by_ratio = std::ranges::min(base) > 0 && std::ranges::min(changes) > 0 &&
                        metric.kind != MetricKind::kFunction && !metric.IsProcess(kProcessWait);
  for (std::size_t pair = 0; pair < base.size(); ++pair)
    changes[pair] = by_ratio ? std::log(changes[pair] / base[pair]) : changes[pair] - base[pair];
  const auto [mean, error] = MeanOf(changes);
  return {by_ratio ? Median(metric.base) : MeanOf(base).value, by_ratio, mean, to_interval * error, to_proof * error};
}

// The rule.
void Decide(Metric& metric, const EstimatedChange& estimate, const Limits& limits) {
  const double size = std::abs(estimate.before);
  const auto amount = [&](double change) { return estimate.is_logarithm ? size * std::expm1(change) : change; };
  const auto exceeds = [&](double change, double limit, double least) {
    return amount(change) > std::max(limit * size, least) * kRounding;
  };
  const double material = metric.policy.material;
  const auto is_clear_and_material = [&](double change) {
    return exceeds(change, limits.threshold, material) && exceeds(change - estimate.proof, limits.floor, 0);
  };
  const double worsening = metric.policy.direction == Direction::kLessIsWorse ? -estimate.mean : estimate.mean;
  Judgement& judgement = metric.judgement;
  judgement.probably_worse =
      exceeds(worsening, limits.threshold, material) && std::isfinite(estimate.proof) &&
      (metric.policy.standing == Standing::kRequired || exceeds(worsening - estimate.interval, limits.threshold, 0));
  if (is_clear_and_material(worsening)) {
    judgement.verdict = Verdict::kRegressed;
  } else if (is_clear_and_material(-worsening)) {
    judgement.verdict = Verdict::kImproved;
  } else if (!judgement.probably_worse && !exceeds(worsening + estimate.interval, limits.tolerance, material)) {
    judgement.verdict = Verdict::kUnchanged;
  }

  judgement.before = estimate.before;
  judgement.after = estimate.before + amount(estimate.mean);
  judgement.most_added = amount(worsening + estimate.interval);
  if (size == 0) {
    if (estimate.mean == 0 && estimate.interval == 0)
      judgement.change = judgement.low = judgement.high = judgement.ruled_out = 0;
    return;
  }
  judgement.change = amount(estimate.mean) / size;
  judgement.low = amount(estimate.mean - estimate.interval) / size;
  judgement.high = amount(estimate.mean + estimate.interval) / size;
  judgement.ruled_out = judgement.most_added / size;
  // Four estimates in five lie above the truth less about 0.4 of the interval's half width.
  constexpr double kPowerMargin = 0.4;
  const double provable = std::max({limits.threshold, material / size, limits.floor + amount(estimate.proof) / size});
  if (std::isfinite(provable)) judgement.detectable = provable + kPowerMargin * amount(estimate.interval) / size;
}

void HeedDoubt(Metric& metric) {
  Judgement& judgement = metric.judgement;
  const unsigned effects = metric.doubt.effects;
  if (judgement.verdict == Verdict::kImproved && (effects & Doubt::kNoImprovement) != 0)
    judgement.verdict = Verdict::kUnchanged;
  judgement.doubted =
      (metric.OnBothSides() || metric.Gated()) &&
      (effects & (judgement.verdict == Verdict::kRegressed ? Doubt::kNoRegression : Doubt::kNoPass)) != 0;
  if (judgement.doubted) judgement.verdict = Verdict::kInconclusive;
}

// A span's time is measured in several ways. Any of them can regress, but a pass needs only the most precise.
void RequireNarrowest(MetricTable& table, const std::vector<EstimatedChange>& estimates) {
  const auto width = [&](std::uint32_t index) {
    const EstimatedChange& estimate = estimates[index];
    return estimate.is_logarithm ? estimate.interval : estimate.interval / std::max(estimate.before, 1.0);
  };
  for (const Part& part : table.parts) {
    std::vector<std::uint32_t> times = part.metrics;
    std::erase_if(times, [&](std::uint32_t index) {
      return !table.metrics[index].IsSpanTime() || table.metrics[index].policy.standing != Standing::kRequired;
    });
    // Of two that are as precise, CPU time and steady time come later and say more than typical time.
    const auto narrowest = std::ranges::min_element(times.rbegin(), times.rend(), {}, width);
    for (const std::uint32_t index : times) {
      if (index != *narrowest) table.metrics[index].policy.standing = Standing::kAdvisory;
    }
  }
}

// The metrics that are large enough to regress. A span's times move together, so they count as one.
double CountTests(const std::vector<Metric>& metrics) {
  std::set<std::uint32_t> spans;
  double tests = 0;
  for (const Metric& metric : metrics) {
    if (!metric.Gated() || !metric.OnBothSides() || IsExact(metric) || Median(metric.head) <= metric.policy.material)
      continue;
    if (!metric.IsSpanTime() || spans.insert(metric.part).second) ++tests;
  }
  return std::max(tests, 1.0);
}

// A program that repeats itself can fall into step with the scheduler, so that one side is preempted in the same span
// run after run. That looks significant, but the program can only have caused what its CPU time and its waiting cover.
void DisregardPreemption(MetricTable& table) {
  const Metric* wait = table.OfProcess(kProcessWait);
  if (wait == nullptr) return;
  const double waited_ns = std::max(wait->judgement.before, wait->judgement.after) * wait->weight;
  for (Metric& wall : table.metrics) {
    if (wall.kind != MetricKind::kSpanTypical || wall.policy.standing != Standing::kAdvisory) continue;
    if (!wall.Regressed() && !wall.Improved() && !wall.judgement.probably_worse) continue;
    const Metric* cpu = table.Of(wall.part, MetricKind::kSpanCpu);
    if (cpu == nullptr || !cpu->OnBothSides()) continue;
    const double worked_ns = std::max(wall.AddedToRun() > 0 ? cpu->AddedToRun() : -cpu->AddedToRun(), 0.0);
    if (worked_ns + waited_ns < std::abs(wall.AddedToRun()) / 2) wall.policy.standing = Standing::kReported;
  }
}

// Once one of a span's times has regressed, the others have nothing left to settle.
void CloseRegressed(MetricTable& table) {
  std::set<std::uint32_t> spans;
  for (const Metric& metric : table.metrics) {
    if (metric.IsSpanTime() && metric.Regressed()) spans.insert(metric.part);
  }
  for (Metric& metric : table.metrics) {
    if (!metric.IsSpanTime() || !metric.Unsettled() || !spans.contains(metric.part)) continue;
    metric.policy.standing = Standing::kAdvisory;
    metric.judgement.probably_worse = false;
  }
}

}  // namespace

std::string_view ToString(Verdict verdict) {
  constexpr std::array<std::string_view, 4> kNames{"unchanged", "improved", "inconclusive", "regressed"};
  return kNames.at(Index(verdict));
}

void Judge(Comparison& comparison) {
  std::vector<Metric>& metrics = comparison.table.metrics;
  // Each test can raise an alarm at each look, so they all share the chance of a false one.
  const double false_alarms = kAlpha / CountTests(metrics) / comparison.looks;
  const std::size_t freedom = std::max<std::size_t>(comparison.base_runs, 2) - 1;
  const double to_interval = StudentQuantile(kAlpha / 2, freedom);
  const double to_proof = std::max(StudentQuantile(false_alarms, freedom), to_interval);
  const UnpairedNoise unpaired(comparison.table);

  std::vector<EstimatedChange> estimates(metrics.size());
  std::vector<Limits> limits(metrics.size());
  for (std::size_t index = 0; index < metrics.size(); ++index) {
    Metric& metric = metrics[index];
    if (!metric.OnBothSides()) continue;
    Limits& own = limits[index] = metric.policy.limits;
    if (IsExact(metric)) {
      metric.judgement.exact = true;
      estimates[index] = {Median(metric.base), false, Median(metric.head) - Median(metric.base)};
      own.floor = 0;
    } else if (comparison.by_pairs && metric.base.size() + metric.head.size() == 2 * comparison.base_runs) {
      estimates[index] = PairedChange(metric, to_interval, to_proof);
    } else {
      estimates[index] = unpaired.ChangeOf(metric, false_alarms);
      own.floor = own.threshold = own.threshold_given ? own.threshold : kUnpairedThreshold;
    }
  }
  RequireNarrowest(comparison.table, estimates);
  for (std::size_t index = 0; index < metrics.size(); ++index) {
    if (metrics[index].OnBothSides()) Decide(metrics[index], estimates[index], limits[index]);
    HeedDoubt(metrics[index]);
  }
  DisregardPreemption(comparison.table);
  CloseRegressed(comparison.table);
}

}  // namespace ludus::trace
