#include "libtrace/gate/policies.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "libtrace/gate/judge.hpp"
#include "libtrace/gate/statistics.hpp"
#include "libtrace/model/well_known.hpp"

namespace ludus::trace {
namespace {

constexpr double kRepeatingThreshold = 0.01;
// About the shortest turn that the scheduler gives a process.
constexpr double kTimeSliceNs = 750'000;
constexpr double kFewestEvents = 100;
constexpr std::array<std::string_view, 5> kEventsOfNeighbours{"context-switches", "cs", "cpu-migrations", "migrations",
                                                              "major-faults"};

struct Circumstances {
  Design design;
  bool whole_runs;  // Recorded from the program's start, and not cut.
  bool kernel_counted;
  bool threaded;
  bool heap_sampled = false;  // By record --heap.
};

Policy Gate(Standing standing, bool repeats = false) {
  return {.direction = Direction::kMoreIsWorse,
          .standing = standing,
          .threshold = repeats ? kRepeatingThreshold : Policy{}.threshold,
          .repeats = repeats};
}

bool Contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

Policy ForSpan(const Metric& metric, const MetricTable& table, const Circumstances& circumstances) {
  const bool clocked = table.Of(metric.span, MetricKind::kSpanCpu) != nullptr;
  const Metric& typical = *table.Of(metric.span, MetricKind::kSpanTypical);
  if (metric.kind == MetricKind::kSpanCalls) {
    Policy policy = Gate(Standing::kAdvisory);
    policy.repeats = metric.steady;
    return policy;
  }
  // Wall time in all is mostly the neighbours'. But without frames it is all that sees the slower half of the calls.
  if (metric.kind == MetricKind::kSpanTotal)
    return Gate(clocked ? Standing::kReported : table.base_frames > 0 ? Standing::kAdvisory : Standing::kRequired);
  // In a duet, the wall time of a span that is long, or that wakes a thread, includes the turns of others.
  const bool interrupted = metric.kind == MetricKind::kSpanTypical && circumstances.design == Design::kDuet &&
                           clocked && (circumstances.threaded || Median(typical.base) > kTimeSliceNs);
  return Gate(interrupted ? Standing::kAdvisory : Standing::kRequired);
}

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
  if (std::count(kEventsOfNeighbours.begin(), kEventsOfNeighbours.end(), name) > 0) return {};
  if (name != "instructions" || estimated) return Gate(Standing::kAdvisory);
  Policy policy = Gate(Standing::kRequired, true);
  const std::string_view modifiers = typed.substr(name.size());
  if (Contains(modifiers, "k") || (kernel_counted && !Contains(modifiers, "u"))) policy.threshold = Policy{}.threshold;
  return policy;
}

Policy ForSpanCounter(const Metric& metric) {
  if (!metric.IsEvent()) return Gate(Standing::kRequired, true);
  Policy policy = ForEvent(metric.counter, false, false);
  // An interrupt adds an instruction or so, and a page is faulted in by whichever span comes to it first.
  const bool few = metric.OnBothSides() && std::max(Median(metric.base), Median(metric.head)) < kFewestEvents;
  if (few || std::max(metric.share, metric.head_share) < kNegligibleShare) policy.standing = Standing::kReported;
  return policy;
}

Policy DefaultPolicy(const Metric& metric, const MetricTable& table, const Circumstances& circumstances) {
  const Standing unless_spans = table.shares_spans ? Standing::kAdvisory : Standing::kRequired;
  switch (metric.kind) {
    case MetricKind::kFrame:
      if (metric.name == "frame.max") return Gate(Standing::kReported);
      return Gate(metric.name == kMedianFrame ? unless_spans : Standing::kAdvisory);
    case MetricKind::kGpuTime: return Gate(Standing::kRequired);
    case MetricKind::kGpuWork: return Gate(Standing::kRequired, true);
    case MetricKind::kCounter:
    case MetricKind::kCounterEnd:
    case MetricKind::kGauge: return ForSeries(metric, circumstances);
    case MetricKind::kCapacity: return {};
    case MetricKind::kEvent: return ForEvent(metric.name, metric.estimated, circumstances.kernel_counted);
    case MetricKind::kSpanCounter: return ForSpanCounter(metric);
    case MetricKind::kProcess: return Gate(metric.name == kProcessWall ? unless_spans : Standing::kRequired);
    default: return ForSpan(metric, table, circumstances);
  }
}

// A counter that never moves within its capture can only be judged by its reading.
void FallBackOnReadings(MetricTable& table) {
  const auto is_zero = [](Number value) { return value.Approximate() == 0; };
  for (std::size_t index = 1; index < table.metrics.size(); ++index) {
    const Metric& rise = table.metrics[index - 1];
    Metric& reading = table.metrics[index];
    if (reading.kind == MetricKind::kCounterEnd && rise.kind == MetricKind::kCounter && rise.name == reading.name &&
        std::all_of(rise.base.begin(), rise.base.end(), is_zero) &&
        std::all_of(rise.head.begin(), rise.head.end(), is_zero)) {
      reading.policy = rise.policy;
    }
  }
}

void Apply(const Rule& rule, Metric& metric) {
  Policy& policy = metric.policy;
  if (rule.direction) {
    const bool is_second_view = metric.kind == MetricKind::kCounterEnd && rule.selector.kind != ToString(metric.kind);
    if (policy.direction == Direction::kUnknown && !is_second_view) policy.standing = Standing::kRequired;
    policy.direction = *rule.direction;
  }
  if (rule.exact) {
    policy.repeats = *rule.exact;
    if (!policy.threshold_given) policy.threshold = policy.repeats ? kRepeatingThreshold : Policy{}.threshold;
  }
  if (rule.threshold) {
    policy.threshold = *rule.threshold;
    policy.threshold_given = true;
  }
  policy.floor = rule.floor.value_or(policy.floor);
  policy.tolerance = rule.tolerance.value_or(policy.tolerance);
  policy.ignored = rule.ignore.value_or(policy.ignored);
}

}  // namespace

std::string_view DomainOf(const Metric& metric) {
  if (IsOfSpan(metric.kind) || !metric.name.starts_with(kMemoryPrefix)) return {};
  const std::string_view domain = std::string_view(metric.name).substr(0, metric.name.rfind('.'));
  // The recorder samples these two from outside.
  return domain == "Memory/process" || domain == "Memory/cgroup" ? "" : domain;
}

std::vector<std::string> SetPolicies(MetricTable& table, const Capture& base, const Capture& head, Design design,
                                     const Rules& rules) {
  Circumstances circumstances{design, true, false, false};
  for (const Capture* side : {&base, &head}) {
    for (const RunMetrics& metrics : *side) {
      const auto kernel = metrics.run.settings.find("kernel");
      const bool stopped_alike = metrics.run.signal && metrics.frames > 0 && metrics.frames == base.front().frames;
      circumstances.whole_runs &= !metrics.cut && (metrics.run.exit_code || stopped_alike);
      circumstances.threaded |= metrics.run.pairing && metrics.run.pairing->threads > 1;
      circumstances.heap_sampled |= metrics.run.settings.contains("heap");
      circumstances.kernel_counted |= kernel != metrics.run.settings.end() && kernel->second == "included";
    }
  }
  for (Metric& metric : table.metrics) metric.policy = DefaultPolicy(metric, table, circumstances);
  FallBackOnReadings(table);
  for (Metric& metric : table.metrics) {
    // Scaling a sum to another number of frames is an estimate, unless every frame holds the same.
    if (table.scaled && metric.summed && metric.policy.repeats && !metric.steady)
      metric.policy = Gate(metric.policy.standing);
  }

  std::vector<std::string> warnings;
  for (const Rule& rule : rules.rules) {
    bool used = false;
    for (Metric& metric : table.metrics) {
      if (!rule.selector.Selects(metric)) continue;
      Apply(rule, metric);
      used = true;
    }
    if (!used && !rule.selector.origin.empty())
      warnings.push_back(fmt::format("{}: '{}' matches no metric", rule.selector.origin, rule.selector.match));
  }
  for (Metric& metric : table.metrics) {
    Policy& policy = metric.policy;
    if (policy.ignored) policy.standing = Standing::kReported;
    if (policy.floor >= policy.threshold && policy.floor == Policy{}.floor) policy.floor = policy.threshold / 3;
    policy.tolerance = std::max(policy.tolerance, policy.threshold);
  }
  return warnings;
}

}  // namespace ludus::trace
