#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "libtrace/base/units.hpp"
#include "libtrace/gate/judge.hpp"
#include "libtrace/gate/statistics.hpp"
#include "libtrace/report/diff_report.hpp"

namespace ludus::trace {
namespace {

std::string Magnitude(std::optional<double> change) {
  return fmt::format("{:.1f}%", 100 * std::abs(change.value_or(0)));
}

std::string Interval(const Judgement& judgement) {
  if (judgement.exact) return " (exact)";
  if (!judgement.low || judgement.low == judgement.high) return "";
  return fmt::format(" ({} to {})", Percent(judgement.low), Percent(judgement.high));
}

bool Decides(const Metric& metric) {
  return metric.policy.standing == Standing::kRequired && metric.OnBothSides() && !metric.judgement.exact;
}

std::string AndMore(std::size_t count, std::string_view noun) {
  return count > 1 ? fmt::format(", and {}", Plural(count - 1, fmt::format("more {}", noun))) : "";
}

std::string Brief(const Finding& finding, const Comparison& comparison) {
  const Metric& metric = comparison.table.metrics[finding.metric];
  const std::optional<double> change = metric.judgement.change;
  if (finding.kind == Finding::Kind::kBroad)
    return fmt::format("a broad slowdown of about {}, in {}", Magnitude(change),
                       Plural(finding.members.size(), "span"));
  if (finding.cause == Finding::Cause::kNewSpan) return finding.name + " is new work";
  const std::string& name = metric.counter.empty() ? finding.name : metric.name;
  if (!change)
    return fmt::format("{} went from {} to {}", name, MedianText(metric, metric.base), MedianText(metric, metric.head));
  if (metric.kind == MetricKind::kSpanCalls)
    return fmt::format("{} is called {} more often", finding.name, Magnitude(change));
  return fmt::format("{} is {} {}", name, Magnitude(change),
                     *change < 0       ? "lower"
                     : metric.IsTime() ? "slower"
                                       : "higher");
}

std::string WhyRegressed(const Comparison& comparison) {
  const auto is_broken = [](const BudgetCheck& check) { return check.verdict == Verdict::kRegressed; };
  const auto broken =
      static_cast<std::size_t>(std::count_if(comparison.budgets.begin(), comparison.budgets.end(), is_broken));
  if (!comparison.findings.empty()) {
    return Brief(comparison.findings.front(), comparison) + AndMore(comparison.findings.size(), "finding") +
           (broken > 0 ? fmt::format("; {} broken", Plural(broken, "budget")) : "");
  }
  if (broken == 0) return "see the metrics";
  return Describe(*std::find_if(comparison.budgets.begin(), comparison.budgets.end(), is_broken), comparison) +
         AndMore(broken, "broken budget");
}

std::string WhyInconclusive(const Comparison& comparison) {
  const std::vector<const Metric*> open = MetricsWhere(comparison, &Metric::Unsettled);
  for (const Metric* metric : open) {
    if (metric->judgement.doubted) return metric->doubt.reason;
  }
  if (open.empty()) return "a budget could not be checked";
  const Metric* worst = *std::max_element(open.begin(), open.end(), [](const Metric* first, const Metric* second) {
    return first->judgement.change < second->judgement.change;
  });
  return fmt::format("a regression is neither shown nor ruled out in {}{}", worst->name,
                     AndMore(open.size(), "metric"));
}

std::string WhatWasRuledOut(const Comparison& comparison) {
  if (const std::optional<double> bound = RuledOut(comparison)) {
    const std::string size = Magnitude(std::ceil(*bound * 1000) / 1000);
    if (comparison.by_pairs) return fmt::format("a regression of more than {} is ruled out", size);
    return fmt::format("a regression of more than {} is ruled out, as far as unpaired runs can show", size);
  }
  return MetricsWhere(comparison, &Metric::Gated).empty() ? "no metric is gated"
                                                          : "no metric is worse by more than its threshold";
}

}  // namespace

std::vector<const Metric*> MetricsWhere(const Comparison& comparison, const MetricTest& holds) {
  std::vector<const Metric*> chosen;
  for (const Metric& metric : comparison.table.metrics) {
    if (holds(metric)) chosen.push_back(&metric);
  }
  return chosen;
}

std::string Percent(std::optional<double> change) {
  constexpr double kLargestShown = 1e4;
  if (!change) return "";
  return *change > kLargestShown ? "unbounded" : fmt::format("{:+.1f}%", 100 * *change + 0.0);
}

std::string Label(const Metric& metric) { return fmt::format("{} [{}]", metric.FullName(), ToString(metric.kind)); }

std::string MedianText(const Metric& metric, const std::vector<Number>& values) {
  return values.empty() ? "none" : FormatValue(MedianOf(values), metric.unit);
}

std::string CauseText(const Finding& finding, const Comparison& comparison) {
  if (finding.calls == Metric::kNone) return "";
  const Metric& calls = comparison.table.metrics[finding.calls];
  const std::string counts =
      fmt::format("{} to {} a run", MedianText(calls, calls.base), MedianText(calls, calls.head));
  switch (finding.cause) {
    case Finding::Cause::kMoreCalls: return fmt::format("more calls, from {}", counts);
    case Finding::Cause::kBoth: return fmt::format("each call is slower, and calls grew from {}", counts);
    case Finding::Cause::kNewSpan: return "a new span, counted against its caller";
    default: return fmt::format("each call is slower ({} a run)", MedianText(calls, calls.head));
  }
}

std::string Describe(const Metric& metric) {
  const Judgement& judgement = metric.judgement;
  return fmt::format("{} to {}{}{}{}{}", MedianText(metric, metric.base), MedianText(metric, metric.head),
                     judgement.change ? ", " : "", Percent(judgement.change), Interval(judgement),
                     judgement.doubted ? "; " + metric.doubt.reason : "");
}

std::string Describe(const Finding& finding, const Comparison& comparison) {
  const Metric& metric = comparison.table.metrics[finding.metric];
  std::string text = finding.kind == Finding::Kind::kBroad
                         ? Brief(finding, comparison)
                         : fmt::format("{} {}", ToString(metric.kind), Describe(metric));
  if (finding.added_ns) {
    const bool per_frame = comparison.table.base_frames > 0 || finding.kind == Finding::Kind::kGpuPass;
    text += fmt::format("; adds {} a {}", FormatTime(*finding.added_ns), per_frame ? "frame" : "run");
  }
  const std::string cause = CauseText(finding, comparison);
  return cause.empty() ? text : text + "; " + cause;
}

std::string Describe(const BudgetCheck& check, const Comparison& comparison) {
  const Metric& metric = comparison.table.metrics[check.metric];
  const bool within = check.is_ceiling ? !(check.limit < check.value) : !(check.value < check.limit);
  return fmt::format("{} is {}, {} its budget of {} {} ({}){}", metric.FullName(),
                     FormatValue(check.value, metric.unit),
                     within             ? "within"
                     : check.is_ceiling ? "over"
                                        : "under",
                     check.is_ceiling ? "at most" : "at least", FormatValue(check.limit, metric.unit), check.origin,
                     check.reason.empty() ? "" : ", but " + check.reason);
}

std::string Headline(const Comparison& comparison) {
  std::string why;
  if (comparison.verdict == Verdict::kRegressed) {
    why = WhyRegressed(comparison);
  } else if (comparison.verdict == Verdict::kInconclusive) {
    why = WhyInconclusive(comparison);
  } else {
    const std::vector<const Metric*> better = MetricsWhere(comparison, [](const Metric& metric) {
      return metric.Gated() && metric.judgement.verdict == Verdict::kImproved;
    });
    if (!better.empty())
      why = fmt::format("{} {}{}; ", better[0]->name, Percent(better[0]->judgement.change),
                        AndMore(better.size(), "metric"));
    why += WhatWasRuledOut(comparison);
  }
  return fmt::format("{}: {}", ToString(comparison.verdict), why);
}

std::vector<std::string> Advice(const Comparison& comparison) {
  constexpr double kMostPairsAdvised = 1000;
  if (comparison.verdict != Verdict::kInconclusive) return {};
  std::set<std::string> doubts;
  std::optional<double> pairs;
  for (const Metric* metric : MetricsWhere(comparison, &Metric::Unsettled)) {
    if (metric->judgement.doubted) {
      doubts.insert(metric->doubt.reason);
    } else {
      pairs = std::max(pairs.value_or(0), metric->judgement.pairs_to_settle.value_or(HUGE_VAL));
    }
  }
  for (const BudgetCheck& check : comparison.budgets) {
    if (!check.reason.empty()) doubts.insert(check.reason);
  }
  std::vector<std::string> advice;
  advice.reserve(doubts.size() + 2);
  for (const std::string& doubt : doubts) advice.push_back(fmt::format("More runs will not help while {}.", doubt));
  if (!pairs) return advice;
  if (!comparison.by_pairs) {
    advice.push_back(
        fmt::format("These runs cannot tell the machine from the build. Run both builds in turns, {} pairs or more, "
                    "with diff --run.",
                    2 * kFewestPairs));
  } else if (*pairs <= kMostPairsAdvised) {
    const double enough = std::max(10 * std::ceil(*pairs / 10), static_cast<double>(comparison.base_runs + 10));
    advice.push_back(fmt::format("About {0} pairs should settle it: --runs {0}.", enough));
  } else {
    advice.emplace_back("More runs are unlikely to settle it: lengthen each run, or widen the tolerance in --rules.");
  }
  const auto is_cpu_time = [](const Metric& metric) { return metric.kind == MetricKind::kSpanCpu; };
  if (comparison.design == Design::kDuet && comparison.table.shares_spans &&
      MetricsWhere(comparison, is_cpu_time).empty())
    advice.emplace_back("In a duet, long spans include the other program's turns; --per-span cpu leaves them out.");
  if (comparison.design == Design::kInterleaved)
    advice.emplace_back("If the two can run at the same time, --duet cancels most of the machine's noise.");
  return advice;
}

std::optional<double> RuledOut(const Comparison& comparison) {
  std::optional<double> widest;
  for (const Metric* metric : MetricsWhere(comparison, Decides)) {
    const Judgement& judgement = metric->judgement;
    const bool too_small_to_bound = judgement.negligible && judgement.ruled_out >= metric->policy.tolerance;
    if (judgement.ruled_out && !too_small_to_bound) widest = std::max(widest.value_or(0), *judgement.ruled_out);
  }
  return widest;
}

Sensitivity SensitivityOf(const Comparison& comparison) {
  std::vector<const Metric*> chosen = MetricsWhere(comparison, [&](const Metric& metric) {
    const bool of_spans = metric.kind == MetricKind::kSpanTypical || !comparison.table.shares_spans;
    return Decides(metric) && of_spans && metric.IsTime() && metric.share >= kNegligibleShare &&
           metric.judgement.detectable;
  });
  if (chosen.empty()) return {};
  std::stable_sort(chosen.begin(), chosen.end(), [](const Metric* first, const Metric* second) {
    return first->judgement.detectable < second->judgement.detectable;
  });
  return {chosen[(chosen.size() - 1) / 2], chosen.back()};
}

std::vector<const Metric*> OnlyIn(const Comparison& comparison, bool head) {
  return MetricsWhere(comparison, [head](const Metric& metric) {
    const bool repeats_another =
        metric.kind == MetricKind::kCounterEnd || (IsOfSpan(metric.kind) && metric.kind != MetricKind::kSpanTypical);
    return (head ? metric.base : metric.head).empty() && !repeats_another;
  });
}

}  // namespace ludus::trace
