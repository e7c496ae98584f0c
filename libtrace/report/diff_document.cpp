#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "libtrace/base/units.hpp"
#include "libtrace/report/diff_report.hpp"

namespace ludus::trace {
namespace {

constexpr std::size_t kRowsShown = 10;
constexpr std::size_t kFindingsShown = 20;

// Keeps the first `most` items, and says where to find the rest.
template <class Item>
void Abridge(std::vector<Item>& items, std::size_t most, Section& section,
             std::string_view where = "--format csv lists every metric") {
  if (items.size() <= most) return;
  section.notes.push_back(fmt::format("and {} more; {}", items.size() - most, where));
  items.resize(most);
}

std::string DesignLine(const Comparison& comparison) {
  const std::size_t gated = MetricsWhere(comparison, &Metric::Gated).size();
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
  std::vector<Finding> findings = comparison.findings;
  Abridge(findings, kFindingsShown, section);
  for (const Finding& finding : findings) {
    section.lines.push_back(finding.path.empty() ? "the program as a whole" : finding.path);
    section.lines.push_back("  " + Describe(finding, comparison));
  }
  return section;
}

Section Gains(const Comparison& comparison) {
  Table table = TabulateGains(comparison);
  Abridge(table.rows, kRowsShown, table.section, "--format json lists them");
  return SectionOf(table);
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

// The metrics for which `shown` holds. With `by_change`, the largest changes come first.
Section Metrics(std::string title, const Comparison& comparison, bool by_change, const MetricTest& shown) {
  std::vector<const Metric*> chosen = MetricsWhere(comparison, shown);
  const auto size = [&](const Metric* metric) {
    return by_change ? std::abs(metric->judgement.change.value_or(HUGE_VAL)) : 0;
  };
  std::stable_sort(chosen.begin(), chosen.end(),
                   [&](const Metric* first, const Metric* second) { return size(first) > size(second); });
  TableOf<Metric> table = MetricColumns();
  table.section.title = std::move(title);
  Abridge(chosen, kRowsShown, table.section);
  return SectionOf(table.AddRows(chosen));
}

Section OneSided(const Comparison& comparison, bool head) {
  Section section{head ? "Added" : "Removed"};
  std::vector<const Metric*> metrics = OnlyIn(comparison, head);
  Abridge(metrics, kRowsShown, section);
  for (const Metric* metric : metrics)
    section.lines.push_back(metric->FullName() + " (" + MedianText(*metric, head ? metric->head : metric->base) + ")");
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

Document ComparisonDocument(const Comparison& comparison, bool with_warnings) {
  Section whole = Metrics("Frames and process", comparison, false, IsWhole);
  const auto is_open = [](const Metric& metric) {
    return IsWhole(metric) && metric.Gated() && metric.judgement.verdict == Verdict::kInconclusive &&
           !metric.Unsettled();
  };
  if (comparison.verdict < Verdict::kInconclusive && !MetricsWhere(comparison, is_open).empty())
    whole.notes.emplace_back(
        "Wall times here also measure the machine's other work, so the pass does not rest on them.");
  Document document{
      Opening(comparison),
      Findings(comparison),
      Gains(comparison),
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
      SectionOf(TabulateUnavailable(comparison.unavailable)),
      {"Warnings", with_warnings ? comparison.warnings : std::vector<std::string>()}};
  std::erase_if(document, [](const Section& section) { return section.lines.empty() && section.table.rows.empty(); });
  return document;
}

}  // namespace ludus::trace
