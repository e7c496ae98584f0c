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

constexpr double kLargestRatioShown = 100;

std::string Magnitude(double change) { return fmt::format("{:.1f}%", 100 * std::abs(change)); }

std::string AndMore(std::size_t count, std::string_view noun) {
  return count > 1 ? fmt::format(", and {}", Plural(count - 1, fmt::format("more {}", noun))) : "";
}

bool IsTimeOfPart(const Metric& metric) { return metric.IsTime() && metric.role != MetricRole::kAlone; }

std::string_view Per(const Metric& metric, const Comparison& comparison) {
  return comparison.table.base_frames > 0 || metric.kind == MetricKind::kGpuTime ? "a frame" : "a run";
}

std::string SourceText(const CallTree::Call& call) {
  if (call.file.empty()) return call.module.starts_with('[') ? "" : call.module;
  return call.line > 0 ? fmt::format("{}:{}", call.file, call.line) : call.file;
}

// What a total counts, in the plural. Empty if it stands for time, as plain stack samples do.
std::string CountedBy(const Metric& total, const MetricTable& table) {
  if (total.simulated) return "instructions";
  if (total.kind != MetricKind::kFunction || total.IsTime()) return "";
  const Weighting& weighting = table.functions.trees[0].weighting;
  if (weighting.type == Weighting{}.type) return "";
  return weighting.unit == "count" ? weighting.type : weighting.unit;
}

// Empty if no time was compared.
std::string NetText(const Comparison& comparison) {
  if (comparison.net == Metric::kNone) return "";
  const Metric& metric = comparison.table.metrics[comparison.net];
  const Judgement& net = metric.judgement;
  const double change = net.change.value_or(0);
  if (net.doubted) return "";
  const bool may_be_chance = net.low <= 0 && net.high >= 0;
  if (const std::string things = CountedBy(metric, comparison.table); !things.empty()) {
    if (may_be_chance && !metric.simulated) return "no clear change in all";
    if (std::abs(change) < MinEffect{}.share) return fmt::format("about as many {} in all", things);
    if (change >= 1) return fmt::format("{:.1f} times as many {} in all", 1 + change, things);
    return fmt::format("{} {} {} in all", Magnitude(change), change < 0 ? "fewer" : "more", things);
  }
  // CPU time leaves waiting out, so it is not all the time when waiting is what grew.
  const bool omits_cause = !metric.IsElapsedTime() && metric.kind != MetricKind::kSpanTypical &&
                           std::ranges::any_of(comparison.findings, [&](const Finding& finding) {
                             const Metric& evidence = comparison.table.metrics[finding.metric];
                             return evidence.waiting || evidence.IsProcess(kProcessWait);
                           });
  const char* const scope = omits_cause ? "apart from waiting" : "in all";
  if (may_be_chance || std::abs(change) < MinEffect{}.share) return fmt::format("no clear change {}", scope);
  if (change >= 1) return fmt::format("{:.1f} times as long {}", 1 + change, scope);
  return fmt::format("{} {} {}", Magnitude(change), change < 0 ? "faster" : "slower", scope);
}

std::string Brief(const Finding& finding, const Comparison& comparison) {
  const Metric& metric = comparison.table.metrics[finding.metric];
  const std::string under = finding.own_function ? fmt::format(", under {},", finding.own_function->name) : "";
  const bool adds_instructions = metric.simulated && metric.kind == MetricKind::kFunction;
  if (adds_instructions ||
      (finding.added_ns && metric.role != MetricRole::kAlone && metric.kind != MetricKind::kSpanCalls)) {
    const std::string who = finding.kind == Finding::Kind::kBroad   ? "a broad slowdown"
                            : finding.cause == Finding::Cause::kNew ? "new work in " + finding.name
                                                                    : finding.name;
    if (adds_instructions)
      return fmt::format("{}{} adds {}", who, under, FormatValue(Rounded(metric.AddedToRun()), metric.unit));
    return fmt::format("{}{} adds {}{} {}", who, under, FormatTime(finding.added_ns.value_or(0)),
                       finding.cause == Finding::Cause::kWaiting ? " of waiting" : "", Per(metric, comparison));
  }
  const std::optional<double> change = metric.judgement.change;
  if (metric.kind == MetricKind::kSpanCalls && change)
    return fmt::format("{} is called {} more often", finding.name, Magnitude(*change));
  const std::string before = ValueText(metric, false, comparison);
  if (before.empty()) return fmt::format("{} rose by {}", metric.name, Magnitude(change.value_or(0)));
  return fmt::format("{}{} went from {} to {}{}", metric.name, under, before, ValueText(metric, true, comparison),
                     IsOfBenchmark(metric.kind) ? " an iteration" : "");
}

std::string WhyRegressed(const Comparison& comparison) {
  const auto broken =
      static_cast<std::size_t>(std::ranges::count(comparison.budgets, Verdict::kRegressed, &BudgetCheck::verdict));
  if (!comparison.findings.empty()) {
    return Brief(comparison.findings.front(), comparison) + AndMore(comparison.findings.size(), "finding") +
           (broken > 0 ? fmt::format("; {} broken", Plural(broken, "budget")) : "");
  }
  if (broken == 0) return "see the metrics";
  return Describe(*std::ranges::find(comparison.budgets, Verdict::kRegressed, &BudgetCheck::verdict), comparison) +
         AndMore(broken, "broken budget");
}

std::string WhyInconclusive(const Comparison& comparison) {
  if (!comparison.head_failure.empty()) return comparison.head_failure;
  for (const Metric* metric : MetricsWhere(comparison, &Metric::Unsettled)) {
    if (metric->judgement.doubted) return metric->doubt.reason;
  }
  const std::vector<const Metric*> open = PartsWhere(comparison, &Metric::Unsettled);
  if (open.empty()) return "a budget could not be checked";
  return fmt::format("a regression is neither shown nor ruled out in {}{}", open.front()->name,
                     AndMore(open.size(), "metric"));
}

std::string WhyPassed(const Comparison& comparison) {
  const std::vector<const Metric*> better = PartsWhere(comparison, &Metric::Improved);
  std::string text;
  if (!better.empty()) text = fmt::format("{} {}; ", better[0]->name, ChangeText(better[0]->judgement.change));
  if (const std::optional<double> bound = RuledOut(comparison)) {
    return text + fmt::format("a regression of more than {} is ruled out{}", Magnitude(std::ceil(*bound * 1000) / 1000),
                              comparison.by_pairs ? "" : ", as far as unpaired runs can show");
  }
  const std::vector<const Metric*> gated = MetricsWhere(comparison, &Metric::Gated);
  if (gated.empty()) return "no metric is gated";
  const bool has_noise = std::ranges::any_of(gated, [](const Metric* metric) { return !metric->judgement.exact; });
  return text + (has_noise && !comparison.by_pairs
                     ? "no regression stands out, but these runs give no measure of noise, and so no bound"
                     : "no metric is worse by more than its threshold");
}

std::string CauseText(const Finding& finding, const Comparison& comparison) {
  if (finding.cause == Finding::Cause::kNew) return "it is new, so the figures are those of its caller";
  if (finding.cause == Finding::Cause::kWaiting) return "it waits longer";
  if (finding.calls == Metric::kNone) return "";
  const Metric& calls = comparison.table.metrics[finding.calls];
  const std::string after = FormatValue(MedianOf(calls.head), calls.unit);
  if (finding.cause == Finding::Cause::kEachCall) return fmt::format("each call is slower ({} a run)", after);
  return fmt::format("{}calls grew from {} to {} a run",
                     finding.cause == Finding::Cause::kBoth ? "each call is slower, and " : "",
                     FormatValue(MedianOf(calls.base), calls.unit), after);
}

std::string PercentText(double change) {
  const double tenths = std::round(1000 * std::max(change, -1.0)) + 0.0;  // Adding zero turns -0 into 0.
  return fmt::format("{:+.1f}%", tenths / 10);
}

}  // namespace

std::string ChangeText(std::optional<double> change) {
  if (!change || *change > kLargestRatioShown) return "";
  return *change >= 1 ? fmt::format("{:.1f} times", 1 + *change) : PercentText(*change);
}

std::string RangeText(std::optional<double> low, std::optional<double> high) {
  if (ChangeText(low) == ChangeText(high) || !high || ChangeText(high).empty()) return "";
  return fmt::format("{} to {}", ChangeText(low), low >= 1 ? ChangeText(high) : PercentText(*high));
}

std::string IntervalText(const Metric& metric) {
  const Judgement& judgement = metric.judgement;
  return judgement.exact ? "exact" : RangeText(judgement.low, judgement.high);
}

std::string_view MeasureText(const Metric& metric) {
  switch (metric.kind) {
    case MetricKind::kSpanTypical: return "typical wall time";
    case MetricKind::kBenchmarkWall:
    case MetricKind::kSpanTotal: return "wall time";
    case MetricKind::kBenchmarkCpu:
    case MetricKind::kSpanCpu: return "CPU time";
    case MetricKind::kSpanSteady: return "undisturbed time";
    case MetricKind::kSpanCalls: return "calls";
    case MetricKind::kGpuTime: return "GPU time";
    case MetricKind::kCounterEnd: return "highest reading";
    case MetricKind::kGauge: return "peak";
    case MetricKind::kFunction:
      if (metric.unit == "bytes") return "sampled bytes";
      return metric.simulated ? "instructions" : metric.IsTime() ? "sampled time" : "samples";
    default: return "";
  }
}

std::string Label(const Metric& metric) {
  const std::string_view measure = MeasureText(metric);
  return measure.empty() ? metric.FullName() : fmt::format("{} ({})", metric.FullName(), measure);
}

double ScaleShown(const Metric& metric, const Comparison& comparison) {
  return IsTimeOfPart(metric) ? metric.weight / comparison.table.Frames() : 1;
}

std::string ValueText(const Metric& metric, bool head, const Comparison& comparison) {
  const std::vector<Number>& values = head ? metric.head : metric.base;
  if (values.empty()) return "none";
  const bool on_wall_clock = metric.IsElapsedTime() || metric.kind == MetricKind::kSpanTypical;
  if (on_wall_clock && comparison.design == Design::kDuet) return "";
  const double value = !metric.OnBothSides() ? Median(values) : head ? metric.judgement.after : metric.judgement.before;
  if (IsTimeOfPart(metric)) return FormatTime(value * ScaleShown(metric, comparison));
  constexpr double kShownWhole = 100;
  return FormatValue(value == std::round(value) || std::abs(value) > kShownWhole ? Rounded(value) : Number::Real(value),
                     metric.unit);
}

std::string Describe(const Metric& metric, const Comparison& comparison) {
  std::string text(MeasureText(metric));
  if (const std::string before = ValueText(metric, false, comparison); !before.empty()) {
    text += fmt::format("{}{} to {}", text.empty() ? "" : " ", before, ValueText(metric, true, comparison));
    if (IsTimeOfPart(metric)) text.append(" ").append(Per(metric, comparison));
  }
  if (const std::string change = ChangeText(metric.judgement.change); !change.empty()) AppendItem(text, change);
  if (const std::string interval = IntervalText(metric); !interval.empty()) text += fmt::format(" ({})", interval);
  return metric.judgement.doubted ? text + "; " + metric.doubt.reason : text;
}

std::string Describe(const Finding& finding, const Comparison& comparison) {
  const Metric& metric = comparison.table.metrics[finding.metric];
  std::string text = Describe(metric, comparison);
  const auto add = [&](const std::string& clause) { text += clause.empty() ? "" : "; " + clause; };
  if (finding.kind == Finding::Kind::kBroad) text = fmt::format("{} {}", metric.name, text);
  if (finding.added_ns && IsTimeOfPart(metric))
    add(fmt::format("adds {} {}", FormatTime(*finding.added_ns), Per(metric, comparison)));
  add(CauseText(finding, comparison));
  if (finding.source && !SourceText(*finding.source).empty()) add("in " + SourceText(*finding.source));
  if (const auto& own = finding.own_function)
    add("most of the gain is under " + own->name + (SourceText(*own).empty() ? "" : ", in " + SourceText(*own)));
  return text;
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
  const Verdict verdict = comparison.verdict;
  const std::string why = verdict == Verdict::kRegressed      ? WhyRegressed(comparison)
                          : verdict == Verdict::kInconclusive ? WhyInconclusive(comparison)
                                                              : WhyPassed(comparison);
  const std::string net = NetText(comparison);
  const bool agrees = net.find("faster") == std::string::npos && net.find("fewer") == std::string::npos &&
                      !net.starts_with("no clear") && !net.starts_with("about");
  const char* const link = net.empty() ? "" : verdict >= Verdict::kInconclusive && !agrees ? ", but " : "; ";
  return fmt::format("{}: {}{}{}", ToString(verdict), net, link, why);
}

std::vector<std::string> Advice(const Comparison& comparison) {
  if (comparison.verdict != Verdict::kInconclusive) return {};
  std::set<std::string> doubts;
  bool noisy = false;
  for (const Metric* metric : MetricsWhere(comparison, &Metric::Unsettled)) {
    if (metric->judgement.doubted) doubts.insert(metric->doubt.reason);
    noisy |= !metric->judgement.doubted;
  }
  for (const BudgetCheck& check : comparison.budgets) {
    if (!check.reason.empty()) doubts.insert(check.reason);
  }
  std::vector<std::string> advice;
  advice.reserve(doubts.size() + 2);
  for (const std::string& doubt : doubts) advice.push_back(fmt::format("More runs will not help while {}.", doubt));
  if (!noisy) return advice;
  if (!comparison.by_pairs && comparison.design != Design::kUnpaired) {
    advice.push_back(
        fmt::format("A verdict needs {} pairs or more: raise --max-time, or --runs if it was given.", kFewestPairs));
    return advice;
  }
  advice.emplace_back(
      comparison.by_pairs
          ? "Four times as many pairs would halve the intervals: raise --max-time, or --runs if it was given."
          : "These runs cannot tell the machine from the build. Run both builds in pairs, with diff --run.");
  if (comparison.design == Design::kInterleaved)
    advice.emplace_back("If the program has one thread and two copies can run at once, --duet cancels most noise.");
  return advice;
}

}  // namespace ludus::trace
