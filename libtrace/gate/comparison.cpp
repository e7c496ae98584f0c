#include "libtrace/gate/comparison.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "libtrace/base/error.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/gate/allocators.hpp"
#include "libtrace/gate/benchmarks.hpp"
#include "libtrace/gate/judge.hpp"
#include "libtrace/gate/policies.hpp"
#include "libtrace/model/span_counts.hpp"
#include "libtrace/model/well_known.hpp"

namespace ludus::trace {
namespace {

constexpr const char* kNothingInCommon =
    "the captures have no metric in common; compare captures of the same program, and see what each holds with "
    "summarize";

std::string WhyNothingIsInCommon(const Capture& base, const Capture& head) {
  if (!HasSamples(base) || !HasSamples(head) || SampledAlike(base, head)) return kNothingInCommon;
  const CallTree& before = base.front().calls;
  const CallTree& after = head.front().calls;
  if (before.Total() > 0 && after.Total() > 0 && !before.weighting.IsLike(after.weighting)) {
    return fmt::format(
        "the captures have no metric in common, since the base's samples are of the type {}/{} and the head's of "
        "{}/{}; record both with the same event, or choose a type that both have with --weight",
        before.weighting.type, before.weighting.unit, after.weighting.type, after.weighting.unit);
  }
  return "the captures have no metric in common, since their stacks were sampled with different settings; record "
         "every run with the same event, frequency and kind of stacks";
}

// How the runs were made together, if they were.
std::optional<Pairing> PairingOf(const Capture& base, const Capture& head, bool interleaved) {
  std::optional<Pairing> shared = base.size() == head.size() ? base.front().run.pairing : std::nullopt;
  for (std::size_t run = 0; shared && run < base.size(); ++run) {
    const std::optional<Pairing>& first = base[run].run.pairing;
    const std::optional<Pairing>& second = head[run].run.pairing;
    if (first && second && first->experiment == second->experiment && first->pair == second->pair) {
      shared->threads = std::max({shared->threads, first->threads, second->threads});
    } else {
      shared.reset();
    }
  }
  if (shared || !interleaved) return shared;
  if (base.size() == head.size()) return Pairing{};
  throw Error(fmt::format("cannot pair {} of the base with {} of the head; leave out --paired",
                          Plural(base.size(), "run"), head.size()));
}

void NoteDesign(const Pairing& pairing, Comparison& comparison) {
  comparison.design = pairing.design;
  comparison.looks = pairing.looks;
  if (pairing.design == Design::kDuet && pairing.threads > 1) {
    comparison.warnings.push_back(
        fmt::format("the program is multi-threaded ({} threads), and a duet puts them all on one CPU, which hides "
                    "changes in parallelism and contention",
                    pairing.threads));
  }
  if (comparison.by_pairs || comparison.table.simulated) return;
  comparison.warnings.push_back(
      fmt::format("the paired rule needs {} pairs and there {}, so the wider unpaired rule was used", kFewestPairs,
                  comparison.base_runs == 1 ? "is 1" : fmt::format("are {}", comparison.base_runs)));
}

void NoteRuns(const Capture& capture, std::string& command, std::vector<Unavailable>& unavailable) {
  command = fmt::format("{}", fmt::join(capture.front().run.command, " "));
  for (const RunMetrics& metrics : capture) {
    for (const Unavailable& item : metrics.run.unavailable) {
      if (std::ranges::count(unavailable, item) == 0) unavailable.push_back(item);
    }
  }
}

// The most precise measure of all the time, unless only one that covers more has regressed.
const Metric* NetOf(const MetricTable& table, Design design) {
  if (table.has_benchmarks) return nullptr;
  if (table.simulated) return table.Find(MetricKind::kEvent, "instructions");
  std::vector<const Metric*> times{table.TimeOf(table.all_spans),
                                   table.OfProcess(MostlyWaits(table) ? kProcessWall : kProcessCpu),
                                   table.Of(table.all_functions, MetricKind::kFunction),
                                   table.Find(MetricKind::kGpuTime, kGpuFrameMetric),
                                   table.Find(MetricKind::kFrame, kMedianFrame),
                                   table.OfProcess(kProcessWall)};
  std::erase_if(times,
                [](const Metric* time) { return time == nullptr || !time->OnBothSides() || !time->judgement.change; });
  const auto regressed = std::ranges::find_if(times, [&](const Metric* time) {
    return time->Regressed() && !(design == Design::kDuet && time->IsElapsedTime());
  });
  if (regressed != times.end()) return *regressed;
  return times.empty() ? nullptr : times.front();
}

Verdict Overall(const Comparison& comparison) {
  Verdict worst = comparison.head_failure.empty() ? Verdict::kUnchanged : Verdict::kInconclusive;
  for (const Metric& metric : comparison.table.metrics) {
    if (metric.Decisive()) worst = std::max(worst, metric.judgement.verdict);
  }
  for (const BudgetCheck& check : comparison.budgets) worst = std::max(worst, check.verdict);
  return worst;
}

bool HeapHasGrown(const Comparison& comparison) {
  const auto is_of_heap = [](const Metric& metric) {
    return MemoryDomainOf(metric.name) == kHeapDomain || metric.counter == kSpanAllocations ||
           metric.counter == kSpanAllocatedBytes;
  };
  const std::vector<Metric>& metrics = comparison.table.metrics;
  return std::ranges::any_of(metrics, [&](const Metric& metric) { return metric.Regressed() && is_of_heap(metric); }) ||
         std::ranges::any_of(comparison.budgets, [&](const BudgetCheck& check) {
           return check.verdict == Verdict::kRegressed && is_of_heap(metrics[check.metric]);
         });
}

void CheckSimulatedAlike(const Capture& base, const Capture& head) {
  const bool simulated = base.front().run.WasSimulated();
  const auto is_alike = [&](const RunMetrics& metrics) { return metrics.run.WasSimulated() == simulated; };
  if (std::ranges::all_of(base, is_alike) && std::ranges::all_of(head, is_alike)) return;
  throw Error(
      "some runs were simulated and others ran on the real processor, so their counts cannot be compared; record both "
      "sides with --simulate, or neither");
}

}  // namespace

Comparison Compare(const Capture& base, const Capture& head, const Rules& rules, bool interleaved) {
  if (base.empty() || head.empty()) throw Error(kNothingInCommon);
  CheckSimulatedAlike(base, head);
  if (const std::optional<Capture> renamed = WithLoneBenchmarkRenamed(base, head)) {
    Comparison comparison = Compare(*renamed, head, rules, interleaved);
    comparison.warnings.push_back(
        fmt::format("each side has one benchmark, so the base's '{}' is compared with the head's '{}'",
                    *BenchmarksIn(base).begin(), *BenchmarksIn(head).begin()));
    return comparison;
  }
  const std::optional<Pairing> pairing = PairingOf(base, head, interleaved);
  const bool by_pairs = pairing && base.size() >= kFewestPairs;
  Comparison comparison{
      .table = {base, head, rules, by_pairs}, .by_pairs = by_pairs, .base_runs = base.size(), .head_runs = head.size()};
  const MetricTable& table = comparison.table;
  // A head that has lost what the base measured is a failure of the head, which RaiseDoubts reports.
  const bool head_lacks = !head.front().run.missing_traces.empty() || !FailedBenchmarks(head).empty();
  if (!(head_lacks && (table.has_benchmarks || table.simulated)) &&
      std::ranges::none_of(table.metrics, [&](const Metric& metric) {
        return metric.OnBothSides() && !metric.IsProcess(kTraceDuration) &&
               (table.shares_spans || !IsOfSpan(metric.kind));
      })) {
    throw Error(table.has_benchmarks ? "the captures have no benchmark in common; with hyperfine, give the commands of "
                                       "both sides the same names with --command-name"
                                     : WhyNothingIsInCommon(base, head));
  }
  if (pairing) NoteDesign(*pairing, comparison);
  SetPolicies(comparison, base, head, rules);
  WeighAndPool(comparison);
  RaiseDoubts(comparison, base, head, rules);
  comparison.budgets = CheckBudgets(table, rules.budgets, comparison.design);
  if (comparison.budgets.empty() && std::ranges::none_of(table.metrics, &Metric::Gated)) {
    if (rules.exact_only)
      throw Error("nothing in these captures repeats exactly; record them with --simulate, --heap or -e instructions");
    comparison.warnings.emplace_back("no metric is gated; give a counter a direction with --rules");
  }
  if (HasSamples(base) && HasSamples(head) && !SampledAlike(base, head))
    comparison.warnings.emplace_back(
        "functions are not compared, since the stacks were sampled with different settings");
  NoteRuns(base, comparison.commands[0], comparison.unavailable);
  NoteRuns(head, comparison.commands[1], comparison.unavailable);

  Judge(comparison);
  comparison.verdict = Overall(comparison);
  if (const Metric* net = NetOf(table, comparison.design);
      net != nullptr && net->OnBothSides() && (!rules.exact_only || table.simulated))
    comparison.net = table.IndexOf(*net);
  comparison.findings = Blame(table);
  if (comparison.verdict == Verdict::kRegressed) comparison.functions = FunctionGains(table);
  if (!HeapHasGrown(comparison)) return comparison;
  comparison.allocators = AllocationGains(base, head, &Allocator::bytes);
  comparison.holders = AllocationGains(base, head, &Allocator::peak_bytes);
  return comparison;
}

Evidence EvidenceOfRegression(const Comparison& comparison) {
  Evidence strongest = Evidence::kNone;
  if (comparison.findings.empty()) return strongest;
  for (const Metric& metric : comparison.table.metrics) {
    if (!metric.Regressed()) continue;
    const Judgement& judgement = metric.judgement;
    const Limits& limits = metric.policy.limits;
    const double least = metric.policy.direction == Direction::kLessIsWorse ? -judgement.high.value_or(-HUGE_VAL)
                                                                            : judgement.low.value_or(HUGE_VAL);
    if (judgement.exact || (least > limits.tolerance && metric.policy.standing == Standing::kRequired))
      return Evidence::kDecisive;
    strongest = std::max(strongest, least > limits.threshold ? Evidence::kClear : Evidence::kMarginal);
  }
  return strongest;
}

bool WantsMoreRuns(const Comparison& comparison) {
  const MetricTable& table = comparison.table;
  const bool regressed = comparison.verdict == Verdict::kRegressed;
  double largest_cause_ns = 0;
  for (const Finding& finding : comparison.findings) {
    if (table.metrics[finding.metric].role == MetricRole::kPart)
      largest_cause_ns = std::max(largest_cause_ns, finding.added_ns.value_or(0) * table.Frames());
  }
  return std::ranges::any_of(table.metrics, [&](const Metric& metric) {
    const bool could_be_cause = metric.role == MetricRole::kPart && metric.IsTime() &&
                                metric.judgement.most_added * metric.weight > largest_cause_ns;
    return metric.Unsettled() && !metric.judgement.doubted && (!regressed || could_be_cause);
  });
}

}  // namespace ludus::trace
