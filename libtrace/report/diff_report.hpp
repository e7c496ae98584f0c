#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libtrace/gate/comparison.hpp"
#include "libtrace/report/report.hpp"

namespace ludus::trace {

// Text and CSV leave the warnings to standard error. Every other format includes them.
std::string RenderComparison(const Comparison& comparison, const ReportStyle& style);

Document ComparisonDocument(const Comparison& comparison, bool with_warnings);
std::string ComparisonJson(const Comparison& comparison);
std::string ComparisonHtml(const Comparison& comparison);
std::string ComparisonJunit(const Comparison& comparison);

using MetricTest = std::function<bool(const Metric&)>;
std::vector<const Metric*> MetricsWhere(const Comparison& comparison, const MetricTest& holds);

TableOf<Metric> MetricColumns();
Table TabulateGains(const Comparison& comparison);

// The wording that the formats share.

std::string Percent(std::optional<double> change);
std::string Label(const Metric& metric);
std::string MedianText(const Metric& metric, const std::vector<Number>& values);
std::string Headline(const Comparison& comparison);
// One sentence each.
std::string Describe(const Finding& finding, const Comparison& comparison);
std::string Describe(const BudgetCheck& check, const Comparison& comparison);
std::string Describe(const Metric& metric);
std::string CauseText(const Finding& finding, const Comparison& comparison);
// What would settle an inconclusive comparison.
std::vector<std::string> Advice(const Comparison& comparison);

// The size of regression that a pass rules out: the largest bound of any metric that the pass rests on.
std::optional<double> RuledOut(const Comparison& comparison);
// Of those metrics, the one whose smallest detectable change is the median, and the one where it is the largest.
struct Sensitivity {
  const Metric* middle = nullptr;
  const Metric* worst = nullptr;
};
Sensitivity SensitivityOf(const Comparison& comparison);
// One metric for each span or series that only the head has, or only the base.
std::vector<const Metric*> OnlyIn(const Comparison& comparison, bool head);

}  // namespace ludus::trace
