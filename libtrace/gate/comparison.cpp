#include "libtrace/gate/comparison.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/gate/doubts.hpp"
#include "libtrace/gate/judge.hpp"
#include "libtrace/gate/policies.hpp"

namespace ludus::trace {
namespace {

constexpr const char* kNothingInCommon =
    "the captures have no metric in common; compare captures of the same program, and see what each holds with "
    "summarize";

std::optional<Pairing> SharedPairing(const Capture& base, const Capture& head) {
  if (base.size() != head.size()) return std::nullopt;
  std::optional<Pairing> shared;
  for (std::size_t run = 0; run < base.size(); ++run) {
    const std::optional<Pairing>& first = base[run].run.pairing;
    const std::optional<Pairing>& second = head[run].run.pairing;
    if (!first || !second || first->experiment != second->experiment || first->pair != second->pair)
      return std::nullopt;
    if (!shared) shared = first;
    shared->threads = std::max({shared->threads, first->threads, second->threads});
  }
  return shared;
}

void ChooseDesign(const Capture& base, const Capture& head, bool run_in_turns, Comparison& comparison) {
  std::vector<std::string>& warnings = comparison.warnings;
  if (const std::optional<Pairing> pairing = SharedPairing(base, head)) {
    comparison.design = pairing->design;
    comparison.looks = pairing->looks;
    if (pairing->design == Design::kDuet && pairing->threads > 1) {
      warnings.push_back(fmt::format(
          "the program is multi-threaded ({} threads), and a duet puts them all on one CPU, which hides changes in "
          "parallelism and contention",
          pairing->threads));
    }
  } else if (run_in_turns) {
    if (base.size() != head.size()) {
      throw Error(fmt::format("cannot pair {} of the base with {} of the head; leave out --paired",
                              Plural(base.size(), "run"), head.size()));
    }
    comparison.design = Design::kInterleaved;
  }
  comparison.by_pairs = comparison.design != Design::kUnpaired && base.size() >= kFewestPairs;
  if (comparison.design != Design::kUnpaired && !comparison.by_pairs) {
    warnings.push_back(fmt::format("the paired rule needs {} pairs and there {}, so the wider unpaired rule was used",
                                   kFewestPairs, base.size() == 1 ? "is 1" : fmt::format("are {}", base.size())));
  }
}

// The wall times of a duet include the other program's turns.
void CheckForLoneDuet(const Capture& base, const Capture& head, Comparison& comparison) {
  const auto in_duet = [](const RunMetrics& metrics) {
    return metrics.run.pairing && metrics.run.pairing->design == Design::kDuet;
  };
  if (in_duet(base.front()) == in_duet(head.front())) return;
  const std::string reason = "only one of the captures was run in a duet";
  comparison.warnings.push_back(reason);
  for (Metric& metric : comparison.table.metrics) {
    if (metric.IsTime()) metric.doubt = {Doubt::kIncomparable, reason};
  }
}

void Judge(Comparison& comparison) {
  std::vector<Metric*> paired;
  std::vector<Metric*> unpaired;
  for (Metric& metric : comparison.table.metrics) {
    if (!metric.OnBothSides() || JudgeOutright(metric)) continue;
    const bool whole = metric.base.size() == comparison.base_runs && metric.head.size() == comparison.head_runs;
    (comparison.by_pairs && whole ? paired : unpaired).push_back(&metric);
  }
  JudgePaired(paired, comparison.looks);
  JudgeUnpaired(unpaired, comparison.table);
}

// Such a counter may have been zero on the other side, or only not measured.
bool CameOrWentForTheWorse(const Metric& metric) {
  const bool is_counter = metric.kind == MetricKind::kCounter || metric.kind == MetricKind::kCounterEnd;
  const std::vector<Number>& worse = metric.policy.direction == Direction::kLessIsWorse ? metric.base : metric.head;
  return is_counter && metric.policy.standing == Standing::kRequired &&
         std::any_of(worse.begin(), worse.end(), [](Number value) { return value.Approximate() > 0; });
}

void HeedDoubt(Metric& metric, const MetricTable& table) {
  Judgement& judgement = metric.judgement;
  const unsigned effects = metric.doubt.effects;
  if (!metric.OnBothSides()) {
    // A span or a series may come or go with the program, but an event only with how it was recorded.
    const bool of_shared_span = metric.kind == MetricKind::kSpanCounter && table.spans[metric.span].Shared();
    judgement.doubted = (metric.kind == MetricKind::kEvent || of_shared_span) && effects == Doubt::kIncomparable;
    if (CameOrWentForTheWorse(metric)) {
      metric.doubt = {Doubt::kIncomparable,
                      fmt::format("only the {} has {}", metric.base.empty() ? "head" : "base", metric.name)};
      judgement.doubted = true;
    }
    if (!judgement.doubted) metric.policy.standing = Standing::kReported;
    return;
  }
  if (judgement.verdict == Verdict::kImproved && (effects & Doubt::kNoImprovement) != 0)
    judgement.verdict = Verdict::kUnchanged;
  judgement.doubted =
      (effects & (judgement.verdict == Verdict::kRegressed ? Doubt::kNoRegression : Doubt::kNoPass)) != 0;
  if (judgement.doubted) judgement.verdict = Verdict::kInconclusive;
}

void AddUnavailable(const Capture& capture, std::vector<Unavailable>& all) {
  for (const RunMetrics& metrics : capture) {
    for (const Unavailable& item : metrics.run.unavailable) {
      if (std::count(all.begin(), all.end(), item) == 0) all.push_back(item);
    }
  }
}

void AddFunctions(const Capture& base, const Capture& head, Comparison& comparison) {
  CallTree base_calls = CallsOf(base);
  CallTree head_calls = CallsOf(head);
  if (base_calls.Total() == 0 || head_calls.Total() == 0) return;
  if (!SampledAlike(base, head)) {
    comparison.warnings.emplace_back("functions are not compared, since the stacks were sampled with unlike settings");
    return;
  }
  comparison.base_calls = std::move(base_calls);
  comparison.head_calls = std::move(head_calls);
  if (comparison.verdict == Verdict::kRegressed)
    comparison.functions = FunctionGains(base, head, comparison.table.HeadScale());
}

Verdict Overall(const Comparison& comparison) {
  Verdict worst = Verdict::kUnchanged;
  for (const Metric& metric : comparison.table.metrics) {
    if (metric.Gated() && (metric.judgement.verdict != Verdict::kInconclusive || metric.Unsettled()))
      worst = std::max(worst, metric.judgement.verdict);
  }
  for (const BudgetCheck& check : comparison.budgets) worst = std::max(worst, check.verdict);
  return worst;
}

}  // namespace

Comparison Compare(const Capture& base, const Capture& head, const Rules& rules, bool run_in_turns) {
  if (base.empty() || head.empty()) throw Error(kNothingInCommon);
  Comparison comparison{.table = {base, head}, .base_runs = base.size(), .head_runs = head.size()};
  MetricTable& table = comparison.table;
  const auto any_metric = [&](auto holds) { return std::any_of(table.metrics.begin(), table.metrics.end(), holds); };
  if (!any_metric([&](const Metric& metric) {
        return metric.OnBothSides() && (metric.span == Metric::kNone || metric.span != table.strays);
      })) {
    throw Error(kNothingInCommon);
  }
  ChooseDesign(base, head, run_in_turns, comparison);
  const auto warn = [&](const std::vector<std::string>& warnings) {
    comparison.warnings.insert(comparison.warnings.end(), warnings.begin(), warnings.end());
  };
  warn(SetPolicies(table, base, head, comparison.design, rules));
  warn(RaiseDoubts(table, base, head));
  CheckForLoneDuet(base, head, comparison);
  comparison.budgets = CheckBudgets(table, rules.budgets, comparison.design);
  Judge(comparison);
  for (Metric& metric : table.metrics) HeedDoubt(metric, table);
  if (comparison.budgets.empty() && !any_metric(std::mem_fn(&Metric::Gated)))
    warn({"no metric is gated; give a counter a direction with --rules"});
  AddUnavailable(base, comparison.unavailable);
  AddUnavailable(head, comparison.unavailable);
  comparison.verdict = Overall(comparison);
  comparison.findings = Attribute(table);
  AddFunctions(base, head, comparison);
  return comparison;
}

}  // namespace ludus::trace
