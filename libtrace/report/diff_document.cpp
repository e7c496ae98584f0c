#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "libtrace/base/units.hpp"
#include "libtrace/report/diff_report.hpp"
#include "libtrace/report/function_sections.hpp"
#include "libtrace/report/run_lines.hpp"

namespace ludus::trace {
namespace {

constexpr std::size_t kRowsShown = 10;
constexpr std::size_t kFindingsShown = 20;

std::string More(std::size_t hidden) { return fmt::format("and {} more; --format csv lists every metric", hidden); }

std::string DesignLine(const Comparison& comparison) {
  const auto gated =
      std::count_if(comparison.table.metrics.begin(), comparison.table.metrics.end(), std::mem_fn(&Metric::Gated));
  const std::string runs = comparison.design == Design::kUnpaired
                               ? fmt::format("{} against {}", Plural(comparison.base_runs, "run"), comparison.head_runs)
                               : Plural(comparison.base_runs, "pair");
  return fmt::format("{}, {}; {} gated", ToString(comparison.design), runs, Plural(gated, "metric"));
}

Section Opening(const Comparison& comparison) {
  Section section{Headline(comparison), {DesignLine(comparison)}};
  const Sensitivity sensitivity = SensitivityOf(comparison);
  if (comparison.self_check && sensitivity.middle != nullptr) {
    section.lines.push_back(fmt::format("This runner can detect {} in {}, and {} in the noisiest, {}.",
                                        Percent(sensitivity.middle->judgement.detectable),
                                        comparison.table.shares_spans ? "the median span" : sensitivity.middle->name,
                                        Percent(sensitivity.worst->judgement.detectable),
                                        sensitivity.worst->FullName()));
  }
  if (comparison.self_check && !comparison.findings.empty())
    section.lines.emplace_back("Both sides are the same command, so this is a false alarm.");
  return section;
}

Section Findings(const Comparison& comparison) {
  Section section{"Responsible"};
  for (std::size_t index = 0; index < std::min(comparison.findings.size(), kFindingsShown); ++index) {
    const Finding& finding = comparison.findings[index];
    section.lines.push_back(finding.path.empty() ? "the program as a whole" : finding.path);
    section.lines.push_back("  " + Describe(finding, comparison));
  }
  if (comparison.findings.size() > kFindingsShown)
    section.notes.push_back(More(comparison.findings.size() - kFindingsShown));
  return section;
}

Section Budgets(const Comparison& comparison) {
  Section section{"Budgets"};
  std::size_t kept = 0;
  for (const BudgetCheck& check : comparison.budgets) {
    if (check.verdict != Verdict::kUnchanged || ++kept <= kRowsShown)
      section.lines.push_back(Describe(check, comparison));
  }
  if (kept > kRowsShown) section.lines.push_back(fmt::format("and {} more within their budgets", kept - kRowsShown));
  return section;
}

// The largest changes first, unless they have an order of their own.
template <class Predicate>
Section Metrics(std::string title, const Comparison& comparison, bool by_change, Predicate shown) {
  std::vector<const Metric*> chosen;
  for (const Metric& metric : comparison.table.metrics) {
    if (shown(metric)) chosen.push_back(&metric);
  }
  const auto size = [&](const Metric* metric) {
    return by_change ? std::abs(metric->judgement.change.value_or(HUGE_VAL)) : 0;
  };
  std::stable_sort(chosen.begin(), chosen.end(),
                   [&](const Metric* first, const Metric* second) { return size(first) > size(second); });
  Section section{std::move(title)};
  section.table.columns = MetricColumns();
  for (std::size_t index = 0; index < std::min(chosen.size(), kRowsShown); ++index)
    section.table.rows.push_back(MetricRow(*chosen[index]));
  if (chosen.size() > kRowsShown) section.notes.push_back(More(chosen.size() - kRowsShown));
  return section;
}

Section OneSided(const Comparison& comparison, bool head) {
  Section section{head ? "Added" : "Removed"};
  const std::vector<const Metric*> metrics = OnlyIn(comparison, head);
  for (std::size_t index = 0; index < std::min(metrics.size(), kRowsShown); ++index) {
    const Metric& metric = *metrics[index];
    section.lines.push_back(
        fmt::format("{} ({})", metric.FullName(), MedianText(metric, head ? metric.head : metric.base)));
  }
  if (metrics.size() > kRowsShown) section.notes.push_back(More(metrics.size() - kRowsShown));
  return section;
}

bool IsWhole(const Metric& metric) {
  return metric.OnBothSides() && (metric.kind == MetricKind::kFrame || metric.kind == MetricKind::kProcess);
}

bool IsUngatedChange(const Metric& metric) {
  const Judgement& judgement = metric.judgement;
  const bool moved = judgement.verdict == Verdict::kRegressed || judgement.verdict == Verdict::kImproved;
  return moved && metric.OnBothSides() && metric.policy.direction == Direction::kUnknown && !metric.policy.ignored &&
         metric.kind != MetricKind::kCounterEnd;
}

}  // namespace

std::vector<Column> MetricColumns() {
  return {{"base", Column::kRight, 2}, {"head", Column::kRight, 2}, {"change"},
          {"low", Column::kRight, 1},  {"high", Column::kRight, 1}, {"metric", Column::kLeft}};
}

std::vector<std::string> MetricRow(const Metric& metric) {
  const Judgement& judgement = metric.judgement;
  const bool has_interval = judgement.low != judgement.high;
  return {MedianText(metric, metric.base),
          MedianText(metric, metric.head),
          Percent(judgement.change),
          has_interval ? Percent(judgement.low) : "",
          has_interval ? Percent(judgement.high) : "",
          Label(metric)};
}

Document ComparisonDocument(const Comparison& comparison, bool with_warnings) {
  Section whole = Metrics("Frames and process", comparison, false, IsWhole);
  const auto is_open = [](const Metric& metric) {
    return IsWhole(metric) && metric.Gated() && metric.judgement.verdict == Verdict::kInconclusive &&
           !metric.Unsettled();
  };
  if (comparison.verdict < Verdict::kInconclusive &&
      std::any_of(comparison.table.metrics.begin(), comparison.table.metrics.end(), is_open))
    whole.notes.emplace_back(
        "Wall times here also measure the machine's other work, so the pass does not rest on them.");
  Document document{
      Opening(comparison),
      Findings(comparison),
      GainSection(comparison.functions),
      Budgets(comparison),
      {"To settle it", Advice(comparison)},
      Metrics("Unsettled", comparison, true,
              [&](const Metric& metric) { return comparison.verdict == Verdict::kInconclusive && metric.Unsettled(); }),
      Metrics("Improved", comparison, true,
              [](const Metric& metric) { return metric.Gated() && metric.judgement.verdict == Verdict::kImproved; }),
      whole,
      Metrics("Changed, not gated", comparison, true, IsUngatedChange),
      OneSided(comparison, true),
      OneSided(comparison, false),
      {"Not measured", UnavailableLines(comparison.unavailable)},
      {"Warnings", with_warnings ? comparison.warnings : std::vector<std::string>()}};
  std::erase_if(document, [](const Section& section) { return section.lines.empty() && section.table.rows.empty(); });
  return document;
}

}  // namespace ludus::trace
