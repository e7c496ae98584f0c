#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "libtrace/analysis/series/envelope.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/gate/statistics.hpp"
#include "libtrace/report/diff_report.hpp"
#include "libtrace/report/flame_chart.hpp"

namespace ludus::trace {
namespace {

constexpr std::size_t kMostMetricsDrawn = 600;
constexpr std::size_t kMostRunsDrawn = 64;

std::string_view VerdictText(const Metric& metric) {
  if (!metric.Gated()) return "not gated";
  if (metric.judgement.verdict == Verdict::kInconclusive && !metric.Unsettled()) return "advisory";
  return ToString(metric.judgement.verdict);
}

// What decided the verdict comes first, in the order of blame; then frames and the process; then the costliest.
std::vector<const Metric*> MostDecisiveFirst(const Comparison& comparison) {
  std::vector<std::size_t> blame(comparison.table.metrics.size(), SIZE_MAX);
  for (std::size_t place = comparison.findings.size(); place-- > 0;) blame[comparison.findings[place].metric] = place;
  std::vector<const Metric*> metrics = MetricsWhere(comparison, [&](const Metric& metric) {
    const bool includes_partner = comparison.design == Design::kDuet && metric.IsElapsedTime();
    return metric.OnBothSides() && (!includes_partner || metric.Decisive());
  });
  const auto rank = [&](const Metric* metric) {
    const bool of_whole = metric->kind == MetricKind::kFrame || metric->kind == MetricKind::kProcess;
    const bool is_cost = metric->IsTime() && metric->role != MetricRole::kAlone;
    return std::tuple(blame[metric - comparison.table.metrics.data()], !metric->Regressed(), !metric->Unsettled(),
                      !metric->Improved(), !metric->Gated(), !of_whole, metric->policy.standing != Standing::kRequired,
                      is_cost ? -metric->share : 0);
  };
  std::stable_sort(metrics.begin(), metrics.end(),
                   [&](const Metric* first, const Metric* second) { return rank(first) < rank(second); });
  return metrics;
}

// If there are too many runs to draw, neighbouring runs are merged into their lowest and highest value.
void WriteRuns(JsonWriter& json, const std::vector<Number>& values, double scale) {
  Envelope runs;
  for (std::size_t run = 0; run < values.size(); ++run) runs.Add(run, run, values[run].Approximate() * scale);
  runs.ShrinkTo(kMostRunsDrawn);
  json.Open('[');
  for (const Envelope::Cell& cell : runs.cells()) {
    for (const double value : std::set{cell.low, cell.high}) {
      WriteRounded(json.Open('[').Value(cell.begin + 1), value);
      json.Close(']');
    }
  }
  json.Close(']');
}

void WritePlot(JsonWriter& json, const Metric& metric, double scale) {
  const auto write = [&](std::string_view key, std::optional<double> value) {
    WriteRounded(json.Key(key), value.value_or(NAN));
  };
  json.Field("name", ForChart(metric.FullName())).Field("measure", MeasureText(metric));
  json.Field("unit", ForChart(metric.unit));
  write("change", metric.judgement.change);
  write("low", metric.judgement.low);
  write("high", metric.judgement.high);
  const double worse = metric.policy.direction == Direction::kLessIsWorse ? -1 : 1;
  write("threshold", metric.Gated() ? std::optional(worse * metric.policy.limits.threshold) : std::nullopt);
  write("baseMedian", MedianOf(metric.base).Approximate() * scale);
  write("headMedian", MedianOf(metric.head).Approximate() * scale);
  WriteRuns(json.Key("base"), metric.base, scale);
  WriteRuns(json.Key("head"), metric.head, scale);
}

PageSection Forest(const Comparison& comparison) {
  std::vector<const Metric*> metrics = MostDecisiveFirst(comparison);
  const std::size_t all = metrics.size();
  PageSection part{{"Metrics"}};
  part.chart = FitChart("forest", kForestBytes, kMostMetricsDrawn, [&](JsonWriter& json, std::size_t rows) {
    metrics.resize(std::min(metrics.size(), rows));
    json.Objects("rows", metrics,
                 [&](const Metric* metric) { WritePlot(json, *metric, ScaleShown(*metric, comparison)); });
  });
  part.section.table =
      SectionOf(MetricColumns(comparison).AddRows(metrics).Add("", VerdictText).Show(1, "verdict")).table;
  part.section.table.hidden_rows = all - metrics.size();
  if (std::max(comparison.base_runs, comparison.head_runs) > kMostRunsDrawn)
    part.section.notes.emplace_back("Neighbouring runs are merged, keeping the highest and the lowest value.");
  return part;
}

// The metric on which a part was found to have changed.
const Metric* EvidenceOf(const Comparison& comparison, std::uint32_t part) {
  const MetricTable& table = comparison.table;
  for (const Finding& finding : comparison.findings) {
    if (table.metrics[finding.metric].part == part) return &table.metrics[finding.metric];
  }
  for (const auto holds : {&Metric::Regressed, &Metric::Improved}) {
    for (const std::uint32_t index : table.parts[part].metrics) {
      if (std::invoke(holds, table.metrics[index])) return &table.metrics[index];
    }
  }
  return nullptr;
}

void AddFlame(Section section, const Division& division, double per, const Comparison& comparison, Page& page) {
  const auto& [base, head] = division.trees;
  if (base.Total() + head.Total() <= 0) return;
  const auto write_judgement = [&](JsonWriter& json, std::uint32_t node) {
    const Metric* metric = node == CallTree::kRoot ? nullptr : EvidenceOf(comparison, division.part_of[node]);
    if (metric == nullptr) return;
    json.Field("verdict", ToString(metric->judgement.verdict)).Field("change", ChangeText(metric->judgement.change));
    json.Field("evidence", ForChart(Describe(*metric, comparison)));
  };
  page.sections.push_back(DifferentialFlameSection(
      std::move(section), {base, head, division.scales[0] / per, division.scales[1] / per, write_judgement}));
}

}  // namespace

Page ComparisonPage(const Comparison& comparison) {
  Document document = ComparisonDocument(comparison, true);
  Page page{.command = "diff",
            .verdict = ToString(comparison.verdict),
            .opening = document.front(),
            .full_list = "--format csv lists every metric"};
  page.tiles = {{"Base, " + Plural(comparison.base_runs, "run"), comparison.sides[0]},
                {"Head, " + Plural(comparison.head_runs, "run"), comparison.sides[1]}};
  page.opening.lines.erase(page.opening.lines.begin(), page.opening.lines.begin() + 2);  // The tiles name the sides.
  // The charts come after the sentences that explain the verdict.
  auto section = document.begin() + 1;
  for (; section != document.end() && section->table.rows.empty(); ++section)
    page.sections.push_back({std::move(*section)});
  page.sections.push_back(Forest(comparison));
  const MetricTable& table = comparison.table;
  const bool has_cpu = table.Of(table.all_spans, MetricKind::kSpanCpu) != nullptr;
  const std::string line = fmt::format("{} time in a {}, by call path.", has_cpu ? "CPU" : "Typical",
                                       table.base_frames > 0 ? "frame" : "run");
  AddFlame({"Flame graph", {line}}, table.spans, table.Frames(), comparison, page);
  AddFlame({"Flame graph of functions", {"Stack samples in a run, by call path."}}, table.functions, 1, comparison,
           page);
  for (; section != document.end(); ++section) page.sections.push_back({std::move(*section)});
  return page;
}

}  // namespace ludus::trace
