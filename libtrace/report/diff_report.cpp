#include "libtrace/report/diff_report.hpp"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>

#include "libtrace/base/units.hpp"
#include "libtrace/gate/statistics.hpp"
#include "libtrace/model/tasks.hpp"

namespace ludus::trace {
namespace {

std::optional<Number> MedianIfAny(const std::vector<Number>& values) {
  return values.empty() ? std::nullopt : std::optional(MedianOf(values));
}

std::string_view KindName(const Metric& metric) { return ToString(metric.kind); }

std::optional<Int128> LineOf(const CallTree::Call& call) {
  return call.line > 0 ? std::optional<Int128>(call.line) : std::nullopt;
}

// `metric_of` leads from a row to its metric.
template <class Row, class MetricOf>
void AddIdentity(TableOf<Row>& table, MetricOf metric_of) {
  table.Add("name", metric_of, &Metric::name);
  table.Add("path", metric_of, [](const Metric& metric) { return NullIfEmpty(metric.path); });
  table.Add("kind", metric_of, KindName).Add("unit", metric_of, &Metric::unit);
}

Table TabulateFindings(const Comparison& comparison) {
  static constexpr std::array<std::string_view, 6> kKinds{"span",   "gpu_pass", "broad",
                                                          "metric", "function", "benchmark"};
  static constexpr std::array<std::string_view, 6> kCauses{"",     "each_call", "more_calls",
                                                           "both", "new_span",  "waiting"};
  const std::vector<Metric>& metrics = comparison.table.metrics;
  const auto metric = [&](const Finding& finding) -> const Metric& { return metrics[finding.metric]; };
  const auto calls = [&](const Finding& finding) {
    return finding.calls != Metric::kNone ? std::optional(&metrics[finding.calls]) : std::nullopt;
  };
  TableOf table(comparison.findings);
  table.Add("kind", [](const Finding& finding) { return kKinds.at(Index(finding.kind)); });
  table.Add("name", &Finding::name).Add("path", &Finding::path, NullIfEmpty).Add("metric", metric, KindName);
  table.Add("change", metric, &Metric::judgement, &Judgement::change);
  table.Add("low", metric, &Metric::judgement, &Judgement::low)
      .Add("high", metric, &Metric::judgement, &Judgement::high);
  table.Add("added_ns", &Finding::added_ns, Rounded);
  table.Add("cause", [](const Finding& finding) { return NullIfEmpty(kCauses.at(Index(finding.cause))); });
  table.Add("base_calls", calls, &Metric::base, MedianIfAny).Add("head_calls", calls, &Metric::head, MedianIfAny);
  table.Add("spans", &Finding::members).Add("file", &Finding::source, &CallTree::Call::file, NullIfEmpty);
  table.Add("line", &Finding::source, LineOf).Add("own_function", &Finding::own_function, &CallTree::Call::name);
  table.Add("own_file", &Finding::own_function, &CallTree::Call::file, NullIfEmpty);
  return table.Add("own_line", &Finding::own_function, LineOf);
}

Table TabulateBudgets(const Comparison& comparison) {
  TableOf table(comparison.budgets);
  AddIdentity(table, [&](const BudgetCheck& check) -> const Metric& { return comparison.table.metrics[check.metric]; });
  table.Add("value", &BudgetCheck::value);
  table.Add("max", &BudgetCheck::limit).OnlyIf(&BudgetCheck::is_ceiling);
  table.Add("min", &BudgetCheck::limit).OnlyIf(std::not_fn(&BudgetCheck::is_ceiling));
  table.Add("rule", &BudgetCheck::origin).Add("verdict", &BudgetCheck::verdict, [](Verdict verdict) {
    return verdict == Verdict::kRegressed ? "broken" : verdict == Verdict::kUnchanged ? "kept" : "inconclusive";
  });
  return table.Add("reason", &BudgetCheck::reason, NullIfEmpty);
}

Table TabulateFunctionGains(const std::vector<FunctionGain>& gains, const Weighting& weighting) {
  constexpr std::size_t kCallersShown = 3;
  TableOf table(gains);
  const bool weighted = !weighting.CountsSamples();
  table.Add("name", &FunctionGain::function, &CallTree::Call::name).Show(kLastPlace, "function < callers").Wrapped();
  table.As([](const FunctionGain& gain) {
    std::string text = gain.function.name;
    for (std::size_t index = 0; index < gain.callers.size() && index < kCallersShown; ++index)
      text.append(" < ").append(gain.callers[index]);
    return text;
  });
  table.Add("module", &FunctionGain::function, &CallTree::Call::module, NullIfEmpty);
  const auto as_samples = [weighted](double weight) { return weighted ? std::nullopt : std::optional(weight); };
  table.Add("base_samples", &FunctionGain::base_weight, as_samples);
  table.Add("head_samples", &FunctionGain::head_weight, as_samples);
  table.Add("gained_samples", &FunctionGain::Gained, as_samples).Add("callers", &FunctionGain::callers);
  table.Add("file", &FunctionGain::function, &CallTree::Call::file, NullIfEmpty)
      .Add("line", &FunctionGain::function, LineOf);
  table.Add("base_weight", &FunctionGain::base_weight).Show(1, "base", weighting.unit).Droppable(1);
  table.Add("head_weight", &FunctionGain::head_weight).Show(2, "head", weighting.unit).Droppable(1);
  table.Add("gained_weight", &FunctionGain::Gained).Show(3, "gained");
  return table.As([unit = weighting.unit](const FunctionGain& gain) {
    return "+" + FormatValue(Number::Real(gain.Gained()), unit);
  });
}

std::vector<std::string> NamesOf(const std::vector<const Metric*>& metrics) {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const Metric* metric : metrics) {
    if (seen.insert(metric->name).second) names.push_back(metric->name);
  }
  return names;
}

void WriteNet(JsonWriter& json, const Comparison& comparison) {
  if (comparison.net == Metric::kNone) {
    json.Null();
    return;
  }
  const Metric& net = comparison.table.metrics[comparison.net];
  json.Object([&] {
    json.Field("change", net.judgement.change).Field("low", net.judgement.low).Field("high", net.judgement.high);
    json.Field("name", net.name).Field("kind", ToString(net.kind));
  });
}

}  // namespace

std::vector<std::string> BlamedNames(const Comparison& comparison) {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const Finding& finding : comparison.findings) {
    const bool is_part = finding.kind != Finding::Kind::kBroad && finding.kind != Finding::Kind::kMetric;
    if (is_part && seen.insert(finding.name).second) names.push_back(finding.name);
  }
  if (!names.empty()) return names;
  for (const FunctionGain& gain : comparison.allocators.empty() ? comparison.holders : comparison.allocators)
    names.push_back(gain.function.name);
  return names;
}

TableOf<Metric> MetricColumns(const Comparison& comparison) {
  constexpr auto kJudgement = &Metric::judgement;
  TableOf<Metric> table;
  table.Add("", Label).Show(kLastPlace, "metric");
  AddIdentity(table, std::identity());
  table.Add("base", &Metric::base, MedianIfAny).Show(2, "base").Droppable(2);
  table.As([&](const Metric& metric) { return ValueText(metric, false, comparison); });
  table.Add("head", &Metric::head, MedianIfAny).Show(3, "head").Droppable(2);
  table.As([&](const Metric& metric) { return ValueText(metric, true, comparison); });
  table.Add("change", kJudgement, &Judgement::change).Show(4, "change");
  table.As([](const Metric& metric) { return ChangeText(metric.judgement.change); });
  table.Add("low", kJudgement, &Judgement::low).Show(5, "95% interval").Droppable(1).As(IntervalText);
  table.Add("high", kJudgement, &Judgement::high);
  // A metric that is not gated may have changed, but it is neither better nor worse.
  table.Add("verdict",
            [](const Metric& metric) { return metric.Gated() ? ToString(metric.judgement.verdict) : "not_gated"; });
  table.Add("decisive", &Metric::Decisive);
  table.Add("exact", kJudgement, &Judgement::exact).Add("ruled_out", kJudgement, &Judgement::ruled_out);
  table.Add("detectable", kJudgement, &Judgement::detectable);
  table.Add("reason", [](const Metric& metric) {
    return metric.judgement.doubted ? std::optional(metric.doubt.reason) : std::nullopt;
  });
  return table;
}

Table TabulateGains(const Comparison& comparison) {
  const Weighting& weighting = comparison.table.functions.trees[1].weighting;
  Table table = TabulateFunctionGains(comparison.functions, weighting);
  table.section.title = fmt::format(
      "Functions that gained, in self {} a run",
      weighting.CountsSamples() ? "samples" : weighting.type + (comparison.table.simulated ? "" : " weight"));
  return table;
}

Table TabulateAllocationGains(const Comparison& comparison) {
  Table table = TabulateFunctionGains(comparison.allocators, {std::string(kAllocatedSamples), "bytes"});
  table.section.title = "Functions that allocate more, in bytes a run";
  return table;
}

Table TabulateHoldingGains(const Comparison& comparison) {
  Table table = TabulateFunctionGains(comparison.holders, {std::string(kPeakSamples), "bytes"});
  table.section.title = "Functions that hold more at the heap's peak";
  return table;
}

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
    WriteNet(json.Key("net"), comparison);
    json.Key("commands").Object([&] {
      json.Field("base", NullIfEmpty(comparison.commands[0])).Field("head", NullIfEmpty(comparison.commands[1]));
    });
    json.Field("blame", BlamedNames(comparison))
        .Field("unsettled", NamesOf(PartsWhere(comparison, &Metric::Unsettled)));
    WriteJson(json.Key("findings"), TabulateFindings(comparison));
    const Weighting& weighting = comparison.table.functions.trees[1].weighting;
    if (comparison.table.functions.trees[1].Total() == 0) {
      json.Key("weight").Null();
    } else {
      json.Key("weight").Object([&] { json.Field("type", weighting.type).Field("unit", weighting.unit); });
    }
    WriteJson(json.Key("functions"), TabulateGains(comparison));
    WriteJson(json.Key("allocators"), TabulateAllocationGains(comparison));
    WriteJson(json.Key("holders"), TabulateHoldingGains(comparison));
    WriteJson(json.Key("budgets"), TabulateBudgets(comparison));
    WriteJson(json.Key("metrics"), MetricColumns(comparison).AddRows(comparison.table.metrics));
    json.Field("added", NamesOf(OnlyIn(comparison, true))).Field("removed", NamesOf(OnlyIn(comparison, false)));
    json.Field("advice", Advice(comparison)).Field("warnings", comparison.warnings);
    WriteJson(json.Key("unavailable"), TabulateUnavailable(comparison.unavailable));
  });
}

std::string RenderComparison(const Comparison& comparison, const ReportStyle& style) {
  if (style.ForPeople()) return Render(ComparisonDocument(comparison, style.format != ReportFormat::kText), style);
  if (style.format == ReportFormat::kHtml) return RenderHtml(ComparisonPage(comparison));
  if (style.format == ReportFormat::kJunit) return ComparisonJunit(comparison);
  if (style.format == ReportFormat::kJson) return ComparisonJson(comparison);
  return RenderCsv({MetricColumns(comparison).AddRows(comparison.table.metrics)});
}

}  // namespace ludus::trace
