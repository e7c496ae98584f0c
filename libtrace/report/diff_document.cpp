#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "libtrace/base/units.hpp"
#include "libtrace/gate/policies.hpp"
#include "libtrace/model/well_known.hpp"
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
  const MetricTable& table = comparison.table;
  std::string line =
      comparison.design == Design::kUnpaired
          ? fmt::format("{} against {}, unpaired.", Plural(comparison.base_runs, "run"), comparison.head_runs)
          : fmt::format("{} of runs, {}.", Plural(comparison.base_runs, "pair"),
                        comparison.design == Design::kDuet ? "in a duet" : "interleaved");
  if (table.has_benchmarks) return line + " A benchmark's figure is its time for one iteration.";
  if (table.simulated) return line + " A function's figure is its own instructions, counted on a simulated processor.";
  const Metric* time =
      table.shares_spans ? table.TimeOf(table.all_spans) : table.Of(table.all_functions, MetricKind::kFunction);
  if (time == nullptr || !time->IsTime() || comparison.net == Metric::kNone) return line;
  // Another profiler's samples keep their own type, such as cpu-clock.
  const std::string clock = !table.shares_spans                  ? table.functions.trees[0].weighting.type
                            : time->kind == MetricKind::kSpanCpu ? "cpu"
                                                                 : "wall";
  const bool may_hold_turns = clock == "wall" && comparison.design == Design::kDuet;
  return line + fmt::format(" A {}'s figure is its self {} time in a {}{}.", table.shares_spans ? "span" : "function",
                            clock == "cpu" ? "CPU" : clock, table.base_frames > 0 ? "frame" : "run",
                            may_hold_turns ? "; that of a long span may include turns of the other program" : "");
}

// Under enough noise, the size is too large to show.
std::string DetectableText(const Metric& metric) {
  const std::string size = ChangeText(metric.judgement.detectable);
  return size.empty() ? "no change" : size;
}

Section Opening(const Comparison& comparison) {
  Section section{Headline(comparison)};
  for (const std::size_t side : {0, 1}) {
    const std::string& name = comparison.sides.at(side);
    const std::string& command = comparison.commands.at(side);
    section.lines.push_back((side == 0 ? "base: " : "head: ") + name +
                            (command.empty() || command == name ? "" : fmt::format(" ({})", command)));
  }
  section.lines.push_back(DesignLine(comparison));
  const Sensitivity sensitivity = SensitivityOf(comparison);
  if (comparison.self_check && sensitivity.middle != nullptr) {
    section.lines.push_back(fmt::format("This machine can detect {} in {}, and {} in the noisiest, {}.",
                                        DetectableText(*sensitivity.middle),
                                        comparison.table.shares_spans ? "the median span" : sensitivity.middle->name,
                                        DetectableText(*sensitivity.worst), sensitivity.worst->FullName()));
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
    section.lines.push_back(finding.path.empty() || finding.kind == Finding::Kind::kFunction ? finding.name
                                                                                             : finding.path);
    section.lines.push_back("  " + Describe(finding, comparison));
  }
  return section;
}

Section Gains(Table table) {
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

Section Metrics(std::string title, const Comparison& comparison, const MetricTest& shown) {
  std::vector<const Metric*> chosen = PartsWhere(comparison, shown);
  TableOf<Metric> table = MetricColumns(comparison);
  table.section.title = std::move(title);
  Abridge(chosen, kRowsShown, table.section);
  return SectionOf(table.AddRows(chosen));
}

Section OneSided(const Comparison& comparison, bool head) {
  Section section{head ? "Added" : "Removed"};
  std::vector<const Metric*> metrics = OnlyIn(comparison, head);
  Abridge(metrics, kRowsShown, section);
  for (const Metric* metric : metrics) {
    const Metric* time = metric->IsSpanTime() ? comparison.table.TimeOf(metric->part) : metric;
    const std::string value = ValueText(*time, head, comparison);
    section.lines.push_back(metric->FullName() + (value.empty() ? "" : " (" + value + ")"));
  }
  return section;
}

Section Totals(const Comparison& comparison) {
  const auto is_shown = [&](const Metric& metric) {
    const bool is_whole = metric.kind == MetricKind::kFrame || metric.kind == MetricKind::kProcess;
    return comparison.table.IndexOf(metric) == comparison.net ||
           (is_whole && metric.OnBothSides() && metric.Gated() && !ValueText(metric, false, comparison).empty());
  };
  Section section = Metrics("In all", comparison, is_shown);
  if (comparison.table.base_frames > 0 && comparison.table.OfProcess(kProcessCpu) != nullptr)
    section.notes.emplace_back("The figures of the process are for a whole run, and the others for a frame.");
  const auto is_open = [&](const Metric& metric) {
    return is_shown(metric) && metric.IsElapsedTime() && metric.judgement.verdict == Verdict::kInconclusive;
  };
  if (comparison.verdict < Verdict::kInconclusive && !MetricsWhere(comparison, is_open).empty())
    section.notes.emplace_back("Wall times also measure the machine's other work, so the pass does not rest on them.");
  return section;
}

Section NotMeasured(const Comparison& comparison) {
  std::vector<Unavailable> asked = comparison.unavailable;
  std::erase_if(asked, [&](const Unavailable& item) { return std::ranges::count(comparison.unasked, item.name) > 0; });
  return SectionOf(TabulateUnavailable(asked));
}

bool IsUngatedChange(const Metric& metric) {
  const Judgement& judgement = metric.judgement;
  const bool moved = judgement.verdict == Verdict::kRegressed || judgement.verdict == Verdict::kImproved;
  const bool is_sampled_memory = metric.name.starts_with(kMemoryPrefix) && DomainOf(metric).empty();
  return moved && !is_sampled_memory && metric.OnBothSides() && metric.policy.direction == Direction::kUnknown &&
         !metric.policy.limits.ignored && metric.kind != MetricKind::kCounterEnd;
}

}  // namespace

Document ComparisonDocument(const Comparison& comparison, bool with_warnings) {
  Document document{
      Opening(comparison),
      Findings(comparison),
      Gains(TabulateGains(comparison)),
      Gains(TabulateAllocationGains(comparison)),
      Gains(TabulateHoldingGains(comparison)),
      Budgets(comparison),
      {"To settle it", Advice(comparison)},
      Metrics("Unsettled", comparison, &Metric::Unsettled),
      Metrics("Improved", comparison,
              [](const Metric& metric) { return metric.Improved() && metric.role != MetricRole::kTotal; }),
      Totals(comparison),
      Metrics("Changed, not gated", comparison, IsUngatedChange),
      OneSided(comparison, true),
      OneSided(comparison, false),
      NotMeasured(comparison),
      {"Warnings", with_warnings ? comparison.warnings : std::vector<std::string>()}};
  std::erase_if(document, [](const Section& section) { return section.lines.empty() && section.table.rows.empty(); });
  return document;
}

}  // namespace ludus::trace
