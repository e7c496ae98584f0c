#include "libtrace/history/history.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/base/units.hpp"

namespace ludus::trace {

void HistoryBuilder::Add(MeasuredPoint measured) {
  const auto point = static_cast<std::uint32_t>(history_.points.size());
  kRunLimit.Check(point + 1);
  kHistoryValueLimit.Check(values_ += measured.series.size());
  if (measured.point.left_out.empty()) {
    if (!rule_warnings_) rule_warnings_ = measured.rule_warnings;
    std::erase_if(*rule_warnings_,
                  [&](const std::string& warning) { return std::ranges::count(measured.rule_warnings, warning) == 0; });
  }
  history_.points.push_back(std::move(measured.point));
  for (Series& one : measured.series) {
    Observation observation = one.observations.front();
    if (!std::isfinite(observation.value)) continue;
    observation.point = point;
    const Metric& metric = one.metric;
    const bool preemptible = one.preemptible;
    const Standing standing = metric.policy.standing;
    const auto [place, added] =
        known_.try_emplace({metric.kind, metric.name, metric.unit, one.per_frame, one.simulated}, known_.size());
    if (added) {
      kHistoryMetricLimit.Check(known_.size());
      one.observations.clear();
      history_.series.push_back(std::move(one));
    }
    Series& series = history_.series[place->second];
    series.preemptible &= preemptible;
    series.metric.policy.standing = std::max(series.metric.policy.standing, standing);
    std::vector<Observation>& observations = series.observations;
    if (observations.empty() || observations.back().point != point) observations.push_back(observation);
  }
}

void HistoryBuilder::AddUnreadable(std::string source, std::string reason) {
  history_.unreadable.push_back({std::move(source), std::move(reason)});
}

void HistoryBuilder::SortByStart() {
  std::vector<Point>& points = history_.points;
  const auto is_undated = [](const Point& point) { return !point.started_unix_ns && point.left_out.empty(); };
  if (const auto undated = std::ranges::find_if(points, is_undated); undated != points.end()) {
    if (std::ranges::any_of(points, [](const Point& point) { return point.started_unix_ns.has_value(); })) {
      history_.warnings.push_back(
          fmt::format("{} has no start time, so all captures are taken in the order given, and a folder's by name",
                      undated->source));
    } else if (!std::ranges::is_sorted(points, [](const Point& first, const Point& second) {
                 return strverscmp(first.source.c_str(), second.source.c_str()) < 0;
               })) {
      // A shell's pattern puts night-10 before night-2.
      history_.warnings.emplace_back(
          "the captures have no start times, and were not given in the order of their names; give their folder, or "
          "--keep-order if this order is right");
    }
    return;
  }
  // A damaged capture may have lost its start, and then stays behind the one that was given before it.
  std::vector<std::int64_t> starts;
  starts.reserve(points.size());
  for (const Point& point : points)
    starts.push_back(point.started_unix_ns.value_or(starts.empty() ? 0 : starts.back()));
  std::vector<std::uint32_t> order(points.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t index) { return starts[index]; });
  std::vector<std::uint32_t> places(points.size());
  std::vector<Point> sorted;
  sorted.reserve(points.size());
  for (const std::uint32_t index : order) {
    places[index] = static_cast<std::uint32_t>(sorted.size());
    sorted.push_back(std::move(points[index]));
  }
  points = std::move(sorted);
  for (Series& series : history_.series) {
    for (Observation& observation : series.observations) observation.point = places[observation.point];
    std::ranges::sort(series.observations, {}, &Observation::point);
  }
}

// hyperfine names a benchmark after its command, which may hold the folder of each night's build. So where every point
// has one benchmark, and no two points the same, they are one, under its last name.
void HistoryBuilder::JoinLoneBenchmarks() {
  std::vector<Series>& all = history_.series;
  std::map<std::uint32_t, std::string> names;  // By point.
  for (const Series& series : all) {
    if (!IsOfBenchmark(series.metric.kind)) continue;
    const std::string& name = names.try_emplace(series.observations[0].point, series.metric.name).first->second;
    if (series.observations.size() > 1 || name != series.metric.name) return;
  }
  if (names.size() < 2) return;
  std::map<MetricKind, Series> joined;
  for (const Series& series : all) {
    if (!IsOfBenchmark(series.metric.kind)) continue;
    const auto [known, added] = joined.try_emplace(series.metric.kind, series);
    if (!added) known->second.observations.push_back(series.observations[0]);
  }
  std::erase_if(all, [](const Series& series) { return IsOfBenchmark(series.metric.kind); });
  for (auto& [kind, series] : joined) {
    series.metric.name = names.rbegin()->second;
    std::ranges::sort(series.observations, {}, &Observation::point);
    all.push_back(std::move(series));
  }
  history_.warnings.emplace_back(
      "each capture has one benchmark, under a name of its own; they are taken for the same");
}

History HistoryBuilder::Take(bool keep_order) {
  if (history_.series.empty()) {
    const std::size_t count = history_.points.size() + history_.unreadable.size();
    const Unavailable first = history_.points.empty()
                                  ? history_.unreadable.at(0)
                                  : Unavailable{history_.points[0].source, history_.points[0].left_out};
    throw Error(fmt::format("{}{}: {}",
                            count > 1 ? fmt::format("none of {} can be used; ", Plural(count, "capture")) : "",
                            first.name, first.reason));
  }
  history_.warnings = rule_warnings_.value_or(std::vector<std::string>{});
  if (!keep_order) SortByStart();
  JoinLoneBenchmarks();
  for (const Unavailable& file : history_.unreadable)
    history_.warnings.push_back(fmt::format("{} is left out: {}", file.name, file.reason));
  for (const Point& point : history_.points) {
    if (point.left_out.empty()) continue;
    history_.warnings.push_back(fmt::format("{}{} is left out: {}",
                                            point.run ? fmt::format("run {} of ", *point.run + 1) : "", point.source,
                                            point.left_out));
  }
  return std::move(history_);
}

}  // namespace ludus::trace
