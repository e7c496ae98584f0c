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
  std::vector<const Metric*> metrics = MetricsWhere(comparison, &Metric::OnBothSides);
  const auto rank = [&](const Metric* metric) {
    const bool improved = metric->Gated() && metric->judgement.verdict == Verdict::kImproved;
    const bool of_whole = metric->kind == MetricKind::kFrame || metric->kind == MetricKind::kProcess;
    const bool is_cost = metric->IsTime() && (IsOfSpan(metric->kind) || metric->kind == MetricKind::kGpuTime);
    return std::tuple(blame[metric - comparison.table.metrics.data()], !metric->Regressed(), !metric->Unsettled(),
                      !improved, !metric->Gated(), !of_whole, metric->policy.standing != Standing::kRequired,
                      is_cost ? -metric->share : 0);
  };
  std::stable_sort(metrics.begin(), metrics.end(),
                   [&](const Metric* first, const Metric* second) { return rank(first) < rank(second); });
  return metrics;
}

// If there are too many runs to draw, neighbouring runs are merged into their lowest and highest value.
void WriteRuns(JsonWriter& json, const std::vector<Number>& values) {
  Envelope runs;
  for (std::size_t run = 0; run < values.size(); ++run) runs.Add(run, run, values[run].Approximate());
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

void WritePlot(JsonWriter& json, const Metric& metric) {
  const auto write = [&](std::string_view key, std::optional<double> value) {
    WriteRounded(json.Key(key), value.value_or(NAN));
  };
  json.Field("unit", ForChart(metric.unit));
  write("change", metric.judgement.change);
  write("low", metric.judgement.low);
  write("high", metric.judgement.high);
  const double worse = metric.policy.direction == Direction::kLessIsWorse ? -1 : 1;
  write("threshold", metric.Gated() ? std::optional(worse * metric.policy.threshold) : std::nullopt);
  write("baseMedian", MedianOf(metric.base).Approximate());
  write("headMedian", MedianOf(metric.head).Approximate());
  WriteRuns(json.Key("base"), metric.base);
  WriteRuns(json.Key("head"), metric.head);
}

PageSection Forest(const Comparison& comparison) {
  std::vector<const Metric*> metrics = MostDecisiveFirst(comparison);
  const std::size_t all = metrics.size();
  PageSection part{{"Metrics"}};
  part.chart = FitChart("forest", kForestBytes, kMostMetricsDrawn, [&](JsonWriter& json, std::size_t rows) {
    metrics.resize(std::min(metrics.size(), rows));
    json.Objects("rows", metrics, [&](const Metric* metric) { WritePlot(json, *metric); });
  });
  part.section.table = SectionOf(MetricColumns().AddRows(metrics).Add("", VerdictText).Show(1, "verdict")).table;
  part.section.table.hidden_rows = all - metrics.size();
  if (std::max(comparison.base_runs, comparison.head_runs) > kMostRunsDrawn)
    part.section.notes.emplace_back("Neighbouring runs are merged, keeping the highest and the lowest value.");
  return part;
}

// The metric on which a span was found to have changed.
const Metric* EvidenceOf(const MetricTable& table, std::uint32_t span) {
  for (const Verdict verdict : {Verdict::kRegressed, Verdict::kImproved}) {
    for (const MetricKind kind :
         {MetricKind::kSpanTypical, MetricKind::kSpanCpu, MetricKind::kSpanTotal, MetricKind::kSpanCalls}) {
      const Metric* metric = table.Of(span, kind);
      if (metric != nullptr && metric->Gated() && metric->judgement.verdict == verdict) return metric;
    }
    for (const auto& [name, index] : table.spans[span].counters) {
      const Metric& metric = table.metrics[index];
      if (metric.Gated() && metric.judgement.verdict == verdict) return &metric;
    }
  }
  return nullptr;
}

// Each path's typical self time over a run. Span N of the table is node N + 1.
CallTree SpanTree(const MetricTable& table, bool head) {
  CallTree tree;
  std::vector<std::uint32_t> hosts;
  for (std::uint32_t index = 0; index < table.spans.size(); ++index) {
    const MetricTable::Span& span = table.spans[index];
    const Metric& metric = *table.Of(index, MetricKind::kSpanTypical);
    const std::vector<Number>& values = head ? metric.head : metric.base;
    double cost = index == table.strays || values.empty() ? 0 : MedianOf(values).Approximate() * metric.weight;
    if (!span.in_base && !metric.summed && table.scaled)
      cost *= static_cast<double>(table.base_frames) / static_cast<double>(table.head_frames);
    const bool is_outermost = span.parent == Metric::kNone;
    tree.calls.push_back({span.name});
    tree.nodes.push_back({is_outermost ? CallTree::kRoot : span.parent + 1, index + 1, static_cast<Int128>(cost)});
    // The time of a span that only one side has is also in its nearest shared ancestor, so it is taken out there.
    hosts.push_back(span.Shared() ? index + 1 : is_outermost ? CallTree::kRoot : hosts[span.parent]);
    Int128& host = tree.nodes[hosts.back()].self;
    if (!span.Shared()) host -= std::min(host, tree.nodes.back().self);
  }
  tree.SumUp();
  return tree;
}

void AddSpanFlame(const MetricTable& table, Page& page) {
  const CallTree base = SpanTree(table, false);
  const CallTree head = SpanTree(table, true);
  if (base.Total() + head.Total() <= 0) return;
  const double scale = 1 / static_cast<double>(std::max<std::uint64_t>(table.base_frames, 1));
  const auto write_judgement = [&](JsonWriter& json, std::uint32_t node) {
    const Metric* metric = node == CallTree::kRoot ? nullptr : EvidenceOf(table, node - 1);
    if (metric == nullptr) return;
    json.Field("verdict", ToString(metric->judgement.verdict)).Field("change", Percent(metric->judgement.change));
    json.Field("evidence", ForChart(fmt::format("{} {}", ToString(metric->kind), Describe(*metric))));
  };
  const std::string line = fmt::format("Typical time in a {}, by call path.", table.base_frames > 0 ? "frame" : "run");
  page.sections.push_back(
      DifferentialFlameSection({"Flame graph", {line}}, {base, head, scale, scale, write_judgement}));
}

void AddFunctionFlame(const Comparison& comparison, Page& page) {
  if (comparison.base_calls.Total() == 0 || comparison.head_calls.Total() == 0) return;
  const auto [base, head] = AlignByName(comparison.base_calls, comparison.head_calls);
  const double base_scale = 1 / static_cast<double>(comparison.base_runs);
  const double head_scale = comparison.table.HeadScale() / static_cast<double>(comparison.head_runs);
  page.sections.push_back(DifferentialFlameSection(
      {"Flame graph of functions", {"Stack samples in a run, by call path."}}, {base, head, base_scale, head_scale}));
}

}  // namespace

std::string ComparisonHtml(const Comparison& comparison) {
  Document document = ComparisonDocument(comparison, true);
  Page page{.command = "diff",
            .verdict = ToString(comparison.verdict),
            .opening = document.front(),
            .full_list = "--format csv lists every metric"};
  page.tiles = {{"Base, " + Plural(comparison.base_runs, "run"), comparison.sides[0]},
                {"Head, " + Plural(comparison.head_runs, "run"), comparison.sides[1]}};
  // The charts come after the sentences that explain the verdict.
  auto section = document.begin() + 1;
  for (; section != document.end() && section->table.rows.empty(); ++section)
    page.sections.push_back({std::move(*section)});
  page.sections.push_back(Forest(comparison));
  AddSpanFlame(comparison.table, page);
  AddFunctionFlame(comparison, page);
  for (; section != document.end(); ++section) page.sections.push_back({std::move(*section)});
  return RenderHtml(page);
}

}  // namespace ludus::trace
