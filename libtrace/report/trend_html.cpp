#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "libtrace/report/html_page.hpp"
#include "libtrace/report/trend_report.hpp"

namespace ludus::trace {
namespace {

constexpr std::size_t kMostHistoryCharts = 60;
constexpr std::size_t kHistoryChartsBytes = 2'000'000;
constexpr std::size_t kMostDotsDrawn = 400;

// Of a history that is too long to draw, the dots round the change.
std::span<const Course::Dot> DotsRound(const Course& course, const Change* change, std::size_t most) {
  const std::span dots(course.dots);
  const std::size_t count = std::min(std::max<std::size_t>(most, 2), dots.size());
  const std::size_t middle =
      change == nullptr ? dots.size()
                        : std::ranges::lower_bound(dots, change->index, {}, &Course::Dot::point) - dots.begin();
  return dots.subspan(std::min(middle - std::min(middle, count / 2), dots.size() - count), count);
}

Chart HistoryChart(const Course& course, const Change* change, const History& history, std::size_t most_bytes) {
  return FitChart("history", most_bytes, kMostDotsDrawn, [&](JsonWriter& json, std::size_t most_dots) {
    json.Field("unit", ForChart(course.series->metric.unit)).Field("hasPeers", course.has_peers);
    json.Field("verdict", change == nullptr || !change->doubt.empty() ? "inconclusive"
                          : change->worse                             ? "regressed"
                                                                      : "improved");
    if (change != nullptr) json.Field("from", change->from).Field("to", change->to);
    json.Key("dots").Open('[');
    for (const Course::Dot& dot : DotsRound(course, change, most_dots)) {
      json.Open('[').Value(dot.point).Value(ForChart(NameOfPoint(history, dot.point)));
      for (const double value : {dot.measured, dot.adjusted, dot.fitted.value_or(NAN)}) WriteRounded(json, value);
      json.Close(']');
    }
    json.Close(']');
  });
}

PageSection ChangeSection(const Change& change, const History& history, std::size_t most_bytes) {
  const std::string interval = IntervalOf(change);
  const char* const shape = change.kind == Change::Kind::kStep    ? "a step"
                            : change.kind == Change::Kind::kCreep ? "a slow creep"
                                                                  : "too recent to tell";
  Section section{fmt::format("{}, {}: {}", ForChart(change.metric().name), shape, SizeOf(change))};
  section.lines.push_back(fmt::format("{} went from {} to {} {}{}", LabelOf(change.series()),
                                      ValueOf(change.before, change.series()), ValueOf(change.after, change.series()),
                                      PlaceOf(change, history), interval.empty() ? "" : " (" + interval + ")"));
  for (const std::string& remark : RemarksOn(change, history)) section.lines.push_back("  " + remark);
  return {std::move(section), HistoryChart(*change.course, &change, history, most_bytes)};
}

}  // namespace

std::string TrendHtml(const Trend& trend) {
  const History& history = *trend.history;
  const Section opening = TrendOpening(trend);
  Page page{.command = "trend",
            .verdict = std::string_view(opening.title).substr(0, opening.title.find(':')),
            .opening = opening,
            .full_list = "--format json lists all"};
  std::vector<const Change*> changes;
  for (const std::vector<Change>* list : {&trend.steps, &trend.creeps, &trend.recent}) {
    for (const Change& change : *list) changes.push_back(&change);
  }
  if (changes.size() > kMostHistoryCharts) {
    page.opening.lines.push_back(
        fmt::format("{} of {} changes are drawn; {}", kMostHistoryCharts, changes.size(), page.full_list));
    changes.resize(kMostHistoryCharts);
  }
  const std::size_t most_bytes = kHistoryChartsBytes / (changes.size() + 1);
  for (const Change* change : changes) page.sections.push_back(ChangeSection(*change, history, most_bytes));
  for (Section& section : TrendBisections(trend)) page.sections.push_back({std::move(section)});
  if (trend.pace) {
    page.sections.push_back(
        {{"The machine's pace", {"How long the timings took together, as a multiple of the usual."}},
         HistoryChart(*trend.overview.back(), nullptr, history, most_bytes)});
  }
  for (Section& section : TrendBackground(trend, true)) page.sections.push_back({std::move(section)});
  return RenderHtml(page);
}

}  // namespace ludus::trace
