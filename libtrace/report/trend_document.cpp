#include <algorithm>

#include <fmt/format.h>

#include "libtrace/base/escape.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/history/detector.hpp"
#include "libtrace/history/segmentation.hpp"
#include "libtrace/report/diff_report.hpp"
#include "libtrace/report/trend_report.hpp"

namespace ludus::trace {
namespace {

constexpr std::size_t kMostChangesShown = 20;
constexpr std::size_t kMostShiftsShown = 5;

std::string TrendHeadline(const Trend& trend) {
  const std::string captures = Plural(trend.points_used, "capture");
  if (!trend.steps.empty()) {
    const Change& worst = trend.steps.front();
    return fmt::format("{}: {} {} {}{}", worst.worse ? "regressed" : "improved", worst.metric().name, SizeOf(worst),
                       PlaceOf(worst, *trend.history),
                       trend.steps.size() > 1 ? ", and " + Plural(trend.steps.size() - 1, "more step") : "");
  }
  if (trend.too_short) {
    return fmt::format("inconclusive: a step needs {} captures on each side, and the history has {}", kShortestLevel,
                       trend.points_used);
  }
  if (trend.creeps.empty() && !trend.recent.empty()) {
    return fmt::format("inconclusive: no step in {}, but {} is worse in the latest ({})", captures,
                       trend.recent.front().metric().name, SizeOf(trend.recent.front()));
  }
  if (trend.creeps.empty()) return fmt::format("unchanged: no step in {}", captures);
  const Change& worst = trend.creeps.front();
  return fmt::format("{}: no step in {}, but {} crept by {}", worst.worse ? "regressed" : "improved", captures,
                     worst.metric().name, SizeOf(worst));
}

void NoteHidden(std::size_t all, std::size_t shown, Section& section) {
  if (all > shown)
    section.notes.push_back(fmt::format("and {} more; --format json lists all", FormatCount(all - shown)));
}

void AddChanges(std::string title, const std::vector<Change>& changes, const Trend& trend, Document& document,
                std::size_t most = kMostChangesShown) {
  if (changes.empty()) return;
  const History& history = *trend.history;
  Section& section = document.emplace_back(Section{std::move(title)});
  for (const Change& change : std::span(changes).first(std::min(changes.size(), most))) {
    const std::string interval = IntervalOf(change);
    section.lines.push_back(fmt::format("{}: {}{} {}", LabelOf(change.series()), SizeOf(change),
                                        interval.empty() ? "" : " (" + interval + ")", PlaceOf(change, history)));
    section.lines.push_back(fmt::format("  {}  {} to {}", SparklineOf(*change.course, history.points.size()),
                                        ValueOf(change.before, change.series()),
                                        ValueOf(change.after, change.series())));
    for (const std::string& remark : RemarksOn(change, history)) section.lines.push_back("  " + remark);
  }
  NoteHidden(changes.size(), most, section);
}

void AddCircumstances(const Trend& trend, Document& document) {
  std::multimap<std::uint32_t, std::string> events;
  for (const NewCondition& condition : trend.conditions) {
    events.emplace(condition.index,
                   fmt::format("the {} {} went from {} to {}", condition.of_machine ? "machine's" : "setting",
                               condition.key, condition.before, condition.after));
  }
  for (const Presence& presence : trend.presences)
    events.emplace(presence.index, presence.series->metric.name + (presence.appeared ? " appeared" : " vanished"));
  if (events.empty()) return;
  Section& section = document.emplace_back(Section{"What else changed"});
  for (const auto& [index, event] : events) {
    if (section.lines.size() < kMostChangesShown)
      section.lines.push_back(fmt::format("{}: {}", NameOfPoint(*trend.history, index), event));
  }
  NoteHidden(events.size(), kMostChangesShown, section);
}

Section TrendOverview(const Trend& trend) {
  using Row = std::shared_ptr<const Course>;
  const auto median = [](const Row& course) {
    std::vector<double> values;
    for (const Course::Dot& dot : course->dots) values.push_back(dot.measured);
    return ValueOf(MiddleOf(values), *course->series);
  };
  const auto last = [](const Row& course) { return ValueOf(course->dots.back().measured, *course->series); };
  const auto sparkline = [&](const Row& course) {
    Course as_measured = *course;
    for (Course::Dot& dot : as_measured.dots) dot.adjusted = dot.measured;
    return SparklineOf(as_measured, trend.history->points.size());
  };
  TableOf table(trend.overview);
  table.section.title = "Main metrics";
  table.Add("", [](const Row&) { return 0; }).Show(1, "median").As(median);
  table.Add("", [](const Row&) { return 0; }).Show(2, "last").As(last).Droppable(1);
  table.Add("", sparkline).Show(3, "history");
  table.Add("", [](const Row& course) { return LabelOf(*course->series); }).Show(kLastPlace, "metric");
  if (trend.pace) {
    table.section.notes.push_back(
        fmt::format("{} is the machine's pace. The other rows are as measured.", trend.pace->metric.name));
  }
  return SectionOf(table);
}

}  // namespace

Section TrendOpening(const Trend& trend) {
  const History& history = *trend.history;
  const std::size_t left_out = history.points.size() - trend.points_used + history.unreadable.size();
  Section opening{TrendHeadline(trend),
                  {fmt::format("{} from {} to {}, {}{}", Plural(trend.points_used, "capture"), NameOfPoint(history, 0),
                               NameOfPoint(history, history.points.size() - 1), Plural(trend.metrics_judged, "metric"),
                               left_out > 0 ? fmt::format("; {} more left out", left_out) : "")}};
  if (trend.spells) {
    opening.lines.push_back(
        fmt::format("timings swung by about {}, as in slow spells of the machine; that can hide a small step",
                    ChangeText(trend.spells)));
  }
  return opening;
}

Document TrendBisections(const Trend& trend) {
  Section section{"To find the commit"};
  for (const Change& step : std::span(trend.steps).first(std::min(trend.steps.size(), kMostChangesShown))) {
    const std::optional<std::vector<std::string>> words = BisectWords(step, *trend.history);
    if (words && std::ranges::count(section.lines, ForShell(*words)) == 0) section.lines.push_back(ForShell(*words));
  }
  if (section.lines.empty() && !trend.HasWorseStep()) return {};
  const bool has_commits =
      std::ranges::any_of(trend.history->points, [](const Point& point) { return point.tags.contains(kCommitTag); });
  if (!section.lines.empty()) {
    section.notes.emplace_back("Run it in the repository, with your own command in place of the words in capitals.");
  } else if (!has_commits) {
    section.lines.emplace_back("Record with --tag commit=HASH, and this report will give the bisect command.");
  }
  return section.lines.empty() ? Document{} : Document{section};
}

Document TrendBackground(const Trend& trend, bool with_warnings) {
  Document document;
  AddChanges("Not counted, since it may be the machine", trend.shifts, trend, document, kMostShiftsShown);
  AddCircumstances(trend, document);
  if (!trend.overview.empty()) document.push_back(TrendOverview(trend));
  if (with_warnings && !trend.history->warnings.empty()) document.push_back({"Warnings", trend.history->warnings});
  return document;
}

Document TrendDocument(const Trend& trend, bool with_warnings) {
  Document document{TrendOpening(trend)};
  AddChanges("Steps", trend.steps, trend, document);
  AddChanges("Slow creep", trend.creeps, trend, document);
  AddChanges("Too recent to tell", trend.recent, trend, document);
  std::ranges::move(TrendBackground(trend, with_warnings), std::back_inserter(document));
  return document;
}

}  // namespace ludus::trace
