#include "libtrace/report/trend_report.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "libtrace/base/escape.hpp"
#include "libtrace/gate/statistics.hpp"

namespace ludus::trace {
namespace {

// Nanoseconds are integers, unless they are those of one short iteration.
Number Reported(double value, const Metric& metric) {
  const bool is_whole = value == std::round(value) || (metric.IsTime() && !IsOfBenchmark(metric.kind));
  return is_whole ? Rounded(value) : Number::Real(value);
}

std::string_view ShapeOf(const Change& change) {
  constexpr std::array<std::string_view, 3> kShapes{"step", "creep", "recent"};
  return kShapes.at(Index(change.kind));
}

Table TabulatePoints(const History& history) {
  TableOf table(history.points);
  table.Add("source", &Point::source).Add("run", &Point::run).Add("label", &Point::label, NullIfEmpty);
  table.AddObject("tags", [](JsonWriter& json, const Point& point) {
    for (const auto& [key, value] : point.tags) json.Field(key, value);
  });
  return table.Add("started_unix_ns", &Point::started_unix_ns).Add("left_out", &Point::left_out, NullIfEmpty);
}

TableOf<Change> ChangeColumns(const Trend& trend) {
  const History& history = *trend.history;
  TableOf<Change> table;
  table.Add("name", [](const Change& change) { return change.metric().name; });
  table.Add("kind", [](const Change& change) { return ToString(change.metric().kind); });
  table.Add("shape", ShapeOf).Add("index", &Change::index).Add("from", &Change::from).Add("to", &Change::to);
  table.Add("source", [&history](const Change& change) { return history.points[change.index].source; });
  table.Add("change", &Change::change).Add("low", &Change::low).Add("high", &Change::high).Add("worse", &Change::worse);
  table.Add("before", [](const Change& change) { return Reported(change.before, change.metric()); });
  table.Add("after", [](const Change& change) { return Reported(change.after, change.metric()); });
  table.Add("unit", [](const Change& change) { return change.metric().unit; });
  table.Add("per_frame", [](const Change& change) { return change.series().per_frame; });
  table.Add("machine", &Change::machine).Add("doubt", &Change::doubt, NullIfEmpty);
  table.Add("notes", &Change::notes).NotInCsv();
  table.Add("also", [](const Change& change) {
    std::vector<std::string> names;
    for (const Series* other : change.also) {
      const std::string& name = other->metric.name;
      if (name != change.metric().name && std::ranges::count(names, name) == 0) names.push_back(name);
    }
    return names;
  });
  table.NotInCsv();
  table.Add(
      "bisect", [&history](const Change& change) { return BisectWords(change, history); }, ForShell);
  return table;
}

std::string TrendJson(const Trend& trend) {
  const History& history = *trend.history;
  return JsonReport([&](JsonWriter& json) {
    json.Field("metrics", trend.metrics_judged).Field("too_short", trend.too_short).Field("spells", trend.spells);
    WriteJson(json.Key("points"), TabulatePoints(history));
    WriteJson(json.Key("steps"), ChangeColumns(trend).AddRows(trend.steps));
    WriteJson(json.Key("creeps"), ChangeColumns(trend).AddRows(trend.creeps));
    WriteJson(json.Key("recent"), ChangeColumns(trend).AddRows(trend.recent));
    WriteJson(json.Key("shifts"), ChangeColumns(trend).AddRows(trend.shifts));
    json.Objects("conditions", trend.conditions, [&](const NewCondition& condition) {
      json.Field("index", condition.index).Field("of", condition.of_machine ? "machine" : "settings");
      json.Field("key", condition.key).Field("before", condition.before).Field("after", condition.after);
    });
    json.Objects("presence", trend.presences, [&](const Presence& presence) {
      json.Field("name", presence.series->metric.name).Field("kind", ToString(presence.series->metric.kind));
      json.Field("index", presence.index).Field("appeared", presence.appeared);
    });
    json.Objects("unreadable", history.unreadable,
                 [&](const Unavailable& file) { json.Field("source", file.name).Field("reason", file.reason); });
    json.Field("warnings", history.warnings);
  });
}

}  // namespace

std::string RenderTrend(const Trend& trend, const ReportStyle& style) {
  switch (style.format) {
    case ReportFormat::kJson: return TrendJson(trend);
    case ReportFormat::kCsv:
      return RenderCsv({ChangeColumns(trend)
                            .AddRows(trend.steps)
                            .AddRows(trend.creeps)
                            .AddRows(trend.recent)
                            .AddRows(trend.shifts)});
    case ReportFormat::kHtml: return TrendHtml(trend);
    default: break;
  }
  // A command is not wrapped, so that it can be pasted.
  const std::string next = Render(TrendBisections(trend), {style.format, {std::nullopt, style.terminal.colour}});
  return Render(TrendDocument(trend, style.format != ReportFormat::kText), style) + (next.empty() ? "" : "\n" + next);
}

}  // namespace ludus::trace
