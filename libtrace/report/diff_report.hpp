#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libtrace/gate/comparison.hpp"
#include "libtrace/report/report.hpp"

namespace ludus::trace {

// Warnings are part of every form but text and CSV, whose reader has standard error at hand.
std::string RenderComparison(const Comparison& comparison, const ReportStyle& style);

Document ComparisonDocument(const Comparison& comparison, bool with_warnings);
std::string ComparisonJson(const Comparison& comparison);
std::string ComparisonHtml(const Comparison& comparison);
std::string ComparisonJunit(const Comparison& comparison);

// The wording that the forms share.

std::string Percent(std::optional<double> change);
std::string Label(const Metric& metric);
std::string MedianText(const Metric& metric, const std::vector<Number>& values);
std::string Headline(const Comparison& comparison);
std::vector<Column> MetricColumns();
std::vector<std::string> MetricRow(const Metric& metric);
// One sentence each.
std::string Describe(const Finding& finding, const Comparison& comparison);
std::string Describe(const BudgetCheck& check, const Comparison& comparison);
std::string Describe(const Metric& metric);
std::string CauseText(const Finding& finding, const Comparison& comparison);
// What would settle an inconclusive comparison.
std::vector<std::string> Advice(const Comparison& comparison);

// The widest bound among the metrics that a pass rests on.
std::optional<double> RuledOut(const Comparison& comparison);
// The smallest change that would be found in the middle one of those metrics, and in the noisiest.
struct Sensitivity {
  const Metric* middle = nullptr;
  const Metric* worst = nullptr;
};
Sensitivity SensitivityOf(const Comparison& comparison);
// Spans and series that only one side has, by their first metric.
std::vector<const Metric*> OnlyIn(const Comparison& comparison, bool head);

}  // namespace ludus::trace
