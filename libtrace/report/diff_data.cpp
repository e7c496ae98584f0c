#include <algorithm>
#include <array>
#include <set>

#include "libtrace/gate/statistics.hpp"
#include "libtrace/report/csv.hpp"
#include "libtrace/report/diff_report.hpp"
#include "libtrace/report/function_sections.hpp"

namespace ludus::trace {
namespace {

std::optional<Number> MedianIfAny(const std::vector<Number>& values) {
  return values.empty() ? std::nullopt : std::optional(MedianOf(values));
}

std::optional<std::string> Unless(bool absent, std::string_view text) {
  return absent ? std::nullopt : std::optional(std::string(text));
}

void WriteChange(JsonWriter& json, const Judgement& judgement) {
  json.Field("change", judgement.change).Field("low", judgement.low).Field("high", judgement.high);
}

void WriteIdentity(JsonWriter& json, const Metric& metric) {
  json.Field("name", metric.name).Field("path", Unless(metric.span == Metric::kNone, metric.path));
  json.Field("kind", ToString(metric.kind)).Field("unit", metric.unit);
}

void WriteMetric(JsonWriter& json, const Metric& metric) {
  const Judgement& judgement = metric.judgement;
  WriteIdentity(json, metric);
  WriteChange(json.Field("base", MedianIfAny(metric.base)).Field("head", MedianIfAny(metric.head)), judgement);
  // What is not gated has changed or not, but is neither better nor worse.
  json.Field("verdict", metric.Gated() ? ToString(judgement.verdict) : "not_gated");
  json.Field("decisive", metric.Gated() && (judgement.verdict != Verdict::kInconclusive || metric.Unsettled()));
  json.Field("exact", judgement.exact)
      .Field("ruled_out", judgement.ruled_out)
      .Field("detectable", judgement.detectable);
  json.Field("reason", Unless(!judgement.doubted, metric.doubt.reason));
}

void WriteFinding(JsonWriter& json, const Finding& finding, const Comparison& comparison) {
  constexpr std::array<std::string_view, 4> kKinds{"span", "gpu_pass", "broad", "metric"};
  constexpr std::array<std::string_view, 5> kCauses{"", "each_call", "more_calls", "both", "new_span"};
  const Metric& metric = comparison.table.metrics[finding.metric];
  json.Field("kind", kKinds.at(Index(finding.kind))).Field("name", finding.name);
  json.Field("path", Unless(finding.path.empty(), finding.path)).Field("metric", ToString(metric.kind));
  WriteChange(json, metric.judgement);
  json.Field("added_ns", finding.added_ns ? std::optional(Rounded(*finding.added_ns)) : std::nullopt);
  json.Field("cause", Unless(finding.cause == Finding::Cause::kUnknown, kCauses.at(Index(finding.cause))));
  const Metric* calls = finding.calls != Metric::kNone ? &comparison.table.metrics[finding.calls] : nullptr;
  json.Field("base_calls", calls != nullptr ? MedianIfAny(calls->base) : std::nullopt);
  json.Field("head_calls", calls != nullptr ? MedianIfAny(calls->head) : std::nullopt).Field("spans", finding.members);
}

void WriteBudget(JsonWriter& json, const BudgetCheck& check, const Comparison& comparison) {
  WriteIdentity(json, comparison.table.metrics[check.metric]);
  json.Field("value", check.value).Field(check.is_ceiling ? "max" : "min", check.limit).Field("rule", check.origin);
  json.Field("verdict", check.verdict == Verdict::kRegressed   ? "broken"
                        : check.verdict == Verdict::kUnchanged ? "kept"
                                                               : "inconclusive");
  json.Field("reason", Unless(check.reason.empty(), check.reason));
}

std::vector<std::string> Blame(const Comparison& comparison) {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const Finding& finding : comparison.findings) {
    const bool is_span = finding.kind == Finding::Kind::kSpan || finding.kind == Finding::Kind::kGpuPass;
    if (is_span && seen.insert(finding.name).second) names.push_back(finding.name);
  }
  return names;
}

std::vector<std::string> NamesOnlyIn(const Comparison& comparison, bool head) {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const Metric* metric : OnlyIn(comparison, head)) {
    if (seen.insert(metric->name).second) names.push_back(metric->name);
  }
  return names;
}

}  // namespace

std::string ComparisonJson(const Comparison& comparison) {
  const Sensitivity sensitivity = SensitivityOf(comparison);
  const auto detectable = [](const Metric* metric) {
    return metric != nullptr ? metric->judgement.detectable : std::nullopt;
  };
  return JsonReport([&](JsonWriter& json) {
    json.Field("verdict", ToString(comparison.verdict)).Field("summary", Headline(comparison));
    json.Field("design", ToString(comparison.design))
        .Field("runs", std::min(comparison.base_runs, comparison.head_runs));
    json.Field("base_runs", comparison.base_runs)
        .Field("head_runs", comparison.head_runs)
        .Field("looks", comparison.looks);
    json.Field("added_per", comparison.table.base_frames > 0 ? "frame" : "run");
    json.Field("ruled_out", comparison.verdict < Verdict::kInconclusive ? RuledOut(comparison) : std::nullopt);
    json.Field("detectable", detectable(sensitivity.middle)).Field("detectable_worst", detectable(sensitivity.worst));
    json.Field("blame", Blame(comparison));
    json.Objects("findings", comparison.findings,
                 [&](const Finding& finding) { WriteFinding(json, finding, comparison); });
    WriteGains(json, comparison.functions);
    json.Objects("budgets", comparison.budgets,
                 [&](const BudgetCheck& check) { WriteBudget(json, check, comparison); });
    json.Objects("metrics", comparison.table.metrics, [&](const Metric& metric) { WriteMetric(json, metric); });
    json.Field("added", NamesOnlyIn(comparison, true)).Field("removed", NamesOnlyIn(comparison, false));
    json.Field("advice", Advice(comparison)).Field("warnings", comparison.warnings);
    json.Objects("unavailable", comparison.unavailable,
                 [&](const Unavailable& item) { json.Field("name", item.name).Field("reason", item.reason); });
  });
}

std::string RenderComparison(const Comparison& comparison, const ReportStyle& style) {
  if (style.ForPeople()) return Render(ComparisonDocument(comparison, style.format != ReportFormat::kText), style);
  if (style.format == ReportFormat::kHtml) return ComparisonHtml(comparison);
  if (style.format == ReportFormat::kJunit) return ComparisonJunit(comparison);
  std::string report = ComparisonJson(comparison);
  if (style.format == ReportFormat::kJson) return report;
  return RenderCsv(ParsedReport(report)["metrics"].Elements(),
                   "name,path,kind,unit,base,head,change,low,high,verdict,decisive,exact,ruled_out,detectable,reason");
}

}  // namespace ludus::trace
