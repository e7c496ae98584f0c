#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libtrace/history/trend.hpp"
#include "libtrace/report/report.hpp"

namespace ludus::trace {

// Text and CSV leave the warnings to standard error. Every other format includes them.
std::string RenderTrend(const Trend& trend, const ReportStyle& style);

Document TrendDocument(const Trend& trend, bool with_warnings);
std::string TrendHtml(const Trend& trend);
Document TrendBisections(const Trend& trend);
// The parts of the document that the HTML page has too. The title of the first is "VERDICT: REASON".
Section TrendOpening(const Trend& trend);
Document TrendBackground(const Trend& trend, bool with_warnings);

// The wording that the formats share.

// A point's label, if no neighbour has the same one; otherwise its file's name.
std::string NameOfPoint(const History& history, std::size_t index);
// As "Solver (CPU time, a frame)".
std::string LabelOf(const Series& series);
std::string ValueOf(double value, const Series& series);
// As "+10.2%", or where there is no ratio as "0 to 12".
std::string SizeOf(const Change& change);
std::string IntervalOf(const Change& change);
std::string PlaceOf(const Change& change, const History& history);
// What else is known of a change; one sentence each.
std::vector<std::string> RemarksOn(const Change& change, const History& history);
// What finds the commit behind a step for the worse, if points on both sides of it have unlike `commit` tags.
std::optional<std::vector<std::string>> BisectWords(const Change& step, const History& history);
std::string SparklineOf(const Course& course, std::size_t point_count);

}  // namespace ludus::trace
