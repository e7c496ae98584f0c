// What say each metric has in the verdict: first by what it is, and then by the user's rules.

#include "libtrace/gate/policies.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "libtrace/gate/comparison.hpp"
#include "libtrace/gate/statistics.hpp"
#include "libtrace/model/well_known.hpp"

namespace ludus::trace {
namespace {

constexpr double kExactThreshold = 0.01;
constexpr std::size_t kRunsToShowRepetition = 3;
// A process mostly waits if its CPU time is under this share of its waiting, or of its wall time if that is all we
// have.
constexpr double kMostlyWaiting = 0.1;
constexpr std::array<std::string_view, 5> kEventsOfNeighbours{"context-switches", "cs", "cpu-migrations", "migrations",
                                                              "major-faults"};

struct Circumstances {
  bool counts_decide = false;  // Times are not compared, or only roughly.
  bool mostly_waits = false;
  bool whole_runs = true;  // Recorded from the program's start, and not cut.
  bool kernel_counted = false;
  bool heap_sampled = false;   // By record --heap.
  bool cpu_asked_for = false;  // By record --per-span.
  bool in_duet = false;
};

Policy Gate(Standing standing, bool exact = false) {
  return {Direction::kMoreIsWorse, standing, exact, {.threshold = exact ? kExactThreshold : Limits{}.threshold}};
}

Policy RequiredIf(bool required) { return Gate(required ? Standing::kRequired : Standing::kAdvisory); }

bool Contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

Policy ForSeries(const Metric& metric, const Circumstances& circumstances) {
  const bool accounted = !DomainOf(metric).empty();
  if (metric.name.starts_with(kMemoryPrefix) && !accounted) return {};
  // Samples on a timer catch a spike in one run and miss it in the next. The heap's own peak does not.
  if (circumstances.heap_sampled && metric.name.starts_with("Memory/heap.Live")) return {};
  const bool is_cost = accounted ? !IsValiditySeries(metric.name) : metric.IsTime() || metric.unit == "bytes";
  const std::string_view figure = std::string_view(metric.name).substr(DomainOf(metric).size());
  if (!is_cost || Contains(figure, "Free") || Contains(figure, "Available")) return {};
  return accounted && metric.kind != MetricKind::kGauge &&
                 (metric.kind == MetricKind::kCounter || circumstances.whole_runs)
             ? Gate(Standing::kRequired, true)
             : Gate(metric.kind == MetricKind::kCounterEnd ? Standing::kReported : Standing::kAdvisory);
}

// The kernel's share includes interrupts, which do not repeat.
Policy ForEvent(std::string_view typed, bool estimated, bool kernel_counted) {
  const std::string_view name = typed.substr(0, typed.find(':'));
  if (std::ranges::count(kEventsOfNeighbours, name) > 0) return {};
  if (name != "instructions" || estimated) return Gate(Standing::kAdvisory);
  Policy policy = Gate(Standing::kRequired, true);
  const std::string_view modifiers = typed.substr(name.size());
  if (Contains(modifiers, "k") || (kernel_counted && !Contains(modifiers, "u"))) policy.limits = {};
  return policy;
}

// Elapsed time is in part the neighbours' doing, so a pass rests on it only where there is nothing better.
Policy ForProcess(const Metric& metric, const MetricTable& table, const Circumstances& circumstances) {
  if (metric.name == kProcessWait) return RequiredIf(circumstances.mostly_waits);
  if (!metric.IsElapsedTime()) return Gate(Standing::kRequired);
  const bool nothing_better = table.OfProcess(kProcessCpu) == nullptr ||
                              (circumstances.mostly_waits && table.OfProcess(kProcessWait) == nullptr);
  return RequiredIf(nothing_better && metric.name == kProcessWall && !table.shares_spans);
}

// A harness picks its own number of iterations, so nothing that is measured of its whole run says how fast they were.
Policy UnderHarness(const Metric& metric, const Circumstances& circumstances) {
  if (metric.kind == MetricKind::kBenchmarkCpu) return RequiredIf(!metric.waiting);
  if (metric.kind != MetricKind::kBenchmarkWall)
    return metric.kind == MetricKind::kGauge && !metric.name.starts_with(kMemoryPrefix) ? Policy{}
                                                                                        : Gate(Standing::kReported);
  // In a duet, the wall time of work depends on how far the other harness has got.
  return Gate(metric.waiting ? Standing::kRequired : circumstances.in_duet ? Standing::kReported : Standing::kAdvisory);
}

Policy DefaultPolicy(const Metric& metric, const MetricTable& table, const Circumstances& circumstances) {
  if (table.has_benchmarks) return UnderHarness(metric, circumstances);
  switch (metric.kind) {
    case MetricKind::kSpanTotal:
      return Gate(table.TimeOf(metric.part)->kind != MetricKind::kSpanTypical ? Standing::kReported
                                                                              : Standing::kAdvisory);
    case MetricKind::kSpanCalls:
      return {Direction::kMoreIsWorse,
              circumstances.counts_decide && metric.steady ? Standing::kAdvisory : Standing::kReported, metric.steady};
    case MetricKind::kSpanCounter:
      return metric.IsEvent() ? ForEvent(metric.counter, false, false) : Gate(Standing::kRequired, true);
    case MetricKind::kFrame:
      if (metric.name == "frame.max") return Gate(Standing::kReported);
      return RequiredIf(metric.name == kMedianFrame && !table.shares_spans && table.OfProcess(kProcessCpu) == nullptr);
    case MetricKind::kGpuWork: return Gate(Standing::kRequired, true);
    case MetricKind::kCounter:
    case MetricKind::kCounterEnd:
    case MetricKind::kGauge: return ForSeries(metric, circumstances);
    case MetricKind::kCapacity: return {};
    case MetricKind::kEvent: return ForEvent(metric.name, metric.estimated, circumstances.kernel_counted);
    case MetricKind::kProcess: return ForProcess(metric, table, circumstances);
    // Spans divide the same time more precisely than samples do.
    case MetricKind::kFunction:
      return Gate(table.shares_spans ? Standing::kReported : Standing::kRequired, metric.simulated);
    default: return RequiredIf(!metric.waiting);
  }
}

// Times and memory come in steps, so a few equal values there are chance.
bool SeenToRepeat(const Metric& metric) {
  const auto is_constant = [](const std::vector<Number>& values) {
    return values.size() >= kRunsToShowRepetition && std::ranges::all_of(values, [&](Number value) {
             return value.Approximate() == values.front().Approximate();
           });
  };
  return !metric.IsTime() && metric.kind < MetricKind::kEvent && !metric.IsEvent() && is_constant(metric.base) &&
         is_constant(metric.head);
}

// A counter that never moves within its capture can only be judged by its reading.
void FallBackOnReadings(MetricTable& table) {
  const auto is_zero = [](Number value) { return value.Approximate() == 0; };
  for (std::size_t index = 1; index < table.metrics.size(); ++index) {
    const Metric& rise = table.metrics[index - 1];
    Metric& reading = table.metrics[index];
    if (reading.kind == MetricKind::kCounterEnd && rise.kind == MetricKind::kCounter && rise.name == reading.name &&
        std::ranges::all_of(rise.base, is_zero) && std::ranges::all_of(rise.head, is_zero)) {
      reading.policy = rise.policy;
    }
  }
}

// A rule about a span's typical time is also about the times that the gate measures of its own accord.
bool Covers(const Selector& selector, const Metric& metric, const Circumstances& circumstances) {
  const bool stands_in =
      metric.kind == MetricKind::kSpanSteady || (metric.kind == MetricKind::kSpanCpu && !circumstances.cpu_asked_for);
  return stands_in && selector.kind == ToString(MetricKind::kSpanTypical) ? Selector{selector.match}.Selects(metric)
                                                                          : selector.Selects(metric);
}

void Apply(const Rule& rule, Metric& metric) {
  Policy& policy = metric.policy;
  Limits& limits = policy.limits;
  const bool names_kind = rule.selector.kind == ToString(metric.kind);
  if (names_kind && metric.kind == MetricKind::kSpanCalls) policy.standing = Standing::kAdvisory;
  if (rule.direction) {
    const bool is_second_view = metric.kind == MetricKind::kCounterEnd && !names_kind;
    if (policy.direction == Direction::kUnknown && !is_second_view) policy.standing = Standing::kRequired;
    policy.direction = *rule.direction;
  }
  if (rule.exact) {
    policy.exact = *rule.exact;
    if (!limits.threshold_given) limits.threshold = Gate(policy.standing, policy.exact).limits.threshold;
  }
  limits.threshold_given |= rule.threshold.has_value();
  limits.threshold = rule.threshold.value_or(limits.threshold);
  limits.floor = rule.floor.value_or(limits.floor);
  limits.tolerance = rule.tolerance.value_or(limits.tolerance);
  limits.min_effect = rule.min_effect.value_or(limits.min_effect);
  limits.ignored = rule.ignore.value_or(limits.ignored);
}

}  // namespace

std::string_view DomainOf(const Metric& metric) {
  if (metric.role != MetricRole::kAlone || !metric.name.starts_with(kMemoryPrefix)) return {};
  const std::string_view domain = std::string_view(metric.name).substr(0, metric.name.rfind('.'));
  // The recorder samples these two from outside.
  return domain == "Memory/process" || domain == "Memory/cgroup" ? "" : domain;
}

bool MostlyWaits(const MetricTable& table) {
  const Metric* cpu = table.OfProcess(kProcessCpu);
  const Metric* wait = table.OfProcess(kProcessWait);
  const Metric* wall = table.OfProcess(kProcessWall);
  if (cpu == nullptr || wall == nullptr) return false;
  return Median(cpu->base) < kMostlyWaiting * Median((wait != nullptr ? wait : wall)->base);
}

void SetPolicies(Comparison& comparison, const Capture& base, const Capture& head, const Rules& rules) {
  MetricTable& table = comparison.table;
  Circumstances circumstances{rules.exact_only || !comparison.by_pairs, MostlyWaits(table)};
  circumstances.in_duet = comparison.design == Design::kDuet;
  for (const Capture* side : {&base, &head}) {
    for (const RunMetrics& metrics : *side) {
      const auto kernel = metrics.run.settings.find("kernel");
      const bool stopped_alike = metrics.run.signal && metrics.frames > 0 && metrics.frames == base.front().frames;
      circumstances.whole_runs &= !metrics.cut && (metrics.run.exit_code || stopped_alike);
      circumstances.heap_sampled |= metrics.run.settings.contains("heap");
      const auto per_span = metrics.run.settings.find("per-span");
      circumstances.cpu_asked_for |= per_span != metrics.run.settings.end() && Contains(per_span->second, "cpu");
      circumstances.kernel_counted |= kernel != metrics.run.settings.end() && kernel->second == "included";
    }
  }
  for (Metric& metric : table.metrics) metric.policy = DefaultPolicy(metric, table, circumstances);
  FallBackOnReadings(table);
  for (Metric& metric : table.metrics) {
    // Scaling a sum to another number of frames is an estimate, unless every frame holds the same. Where nothing
    // but counts is gated, it has to do.
    if (table.scaled && metric.summed && metric.policy.exact && !metric.steady) {
      metric.policy.exact = rules.exact_only;
      metric.policy.limits = {};
    }
    metric.policy.exact |= SeenToRepeat(metric);
  }
  for (const Rule& rule : rules.rules) {
    bool used = false;
    for (Metric& metric : table.metrics) {
      if (!Covers(rule.selector, metric, circumstances)) continue;
      Apply(rule, metric);
      used = true;
    }
    if (!used && !rule.selector.origin.empty())
      comparison.warnings.push_back(
          fmt::format("{}: '{}' matches no metric", rule.selector.origin, rule.selector.match));
  }
  for (Metric& metric : table.metrics) {
    Limits& limits = metric.policy.limits;
    if (limits.ignored || (rules.exact_only && !metric.policy.exact)) metric.policy.standing = Standing::kReported;
    if (limits.floor >= limits.threshold && limits.floor == Limits{}.floor) limits.floor = limits.threshold / 3;
    limits.tolerance = std::max(limits.tolerance, limits.threshold);
  }
}

}  // namespace ludus::trace
