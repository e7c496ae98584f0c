#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libtrace/gate/comparison.hpp"
#include "libtrace/report/html_page.hpp"
#include "libtrace/report/report.hpp"

namespace ludus::trace {

// Text and CSV leave the warnings to standard error. Every other format includes them.
std::string RenderComparison(const Comparison& comparison, const ReportStyle& style);

Document ComparisonDocument(const Comparison& comparison, bool with_warnings);
std::string ComparisonJson(const Comparison& comparison);
Page ComparisonPage(const Comparison& comparison);
// `remarks` go before the comparison's own.
std::string ComparisonJunit(const Comparison& comparison, std::vector<std::string> remarks = {});

// The names of the responsible spans and passes, or else functions, worst first.
std::vector<std::string> BlamedNames(const Comparison& comparison);

using MetricTest = std::function<bool(const Metric&)>;
std::vector<const Metric*> MetricsWhere(const Comparison& comparison, const MetricTest& holds);
// Those, with the largest part of the program first, and each span only once however many of its times qualify.
std::vector<const Metric*> PartsWhere(const Comparison& comparison, const MetricTest& holds);
// One metric for each span or series that only the head has, or only the base.
std::vector<const Metric*> OnlyIn(const Comparison& comparison, bool head);

TableOf<Metric> MetricColumns(const Comparison& comparison);
Table TabulateGains(const Comparison& comparison);
Table TabulateAllocationGains(const Comparison& comparison);
Table TabulateHoldingGains(const Comparison& comparison);

// The size of regression that a pass rules out: the largest bound of any metric that the pass rests on. Nothing if the
// runs are too few to measure noise.
std::optional<double> RuledOut(const Comparison& comparison);
// Of those metrics, the one whose smallest detectable change is the median, and the one where it is the largest.
struct Sensitivity {
  const Metric* middle = nullptr;
  const Metric* worst = nullptr;
};
Sensitivity SensitivityOf(const Comparison& comparison);

// The wording that the formats share.

// As "+5.0%", or from a doubling on as "2.4 times". Empty where the two values say it better.
std::string ChangeText(std::optional<double> change);
// Both ends are in the unit of the lower. Empty if they would look the same, or the upper one is too large to show.
std::string RangeText(std::optional<double> low, std::optional<double> high);
std::string IntervalText(const Metric& metric);
// What the metric measures, in words. Empty if its name says it all.
std::string_view MeasureText(const Metric& metric);
std::string Label(const Metric& metric);
// What a metric's values are multiplied by for people, who see the time of a part for one frame.
double ScaleShown(const Metric& metric, const Comparison& comparison);
// A side's value, so scaled. Empty for a wall time that includes a duet's partner.
std::string ValueText(const Metric& metric, bool head, const Comparison& comparison);
std::string Headline(const Comparison& comparison);
// One sentence each.
std::string Describe(const Finding& finding, const Comparison& comparison);
std::string Describe(const BudgetCheck& check, const Comparison& comparison);
std::string Describe(const Metric& metric, const Comparison& comparison);
// What would settle an inconclusive comparison.
std::vector<std::string> Advice(const Comparison& comparison);

}  // namespace ludus::trace
