// What changed round the figures: the machine, the settings of the recording, and which metrics there are.

#include <algorithm>
#include <set>

#include "libtrace/history/trend.hpp"

namespace ludus::trace {
namespace {

// A job that is given one of a few machines each night has not moved to another. So a value is new only if none of this
// many points before it has a value that one of as many after it has.
constexpr std::size_t kLookRound = 5;

using Described = std::map<std::string, std::string> Point::*;

void AddNewValues(const History& history, Described table, const std::string& key, std::vector<NewCondition>& found) {
  const bool of_machine = table == &Point::machine;
  std::vector<std::uint32_t> points;
  std::vector<std::string_view> values;
  for (std::uint32_t index = 0; index < history.points.size(); ++index) {
    const Point& point = history.points[index];
    const auto entry = (point.*table).find(key);
    // A setting that is not named was off, but a machine that is not described may be any.
    if (!point.left_out.empty() || (entry == (point.*table).end() && of_machine)) continue;
    points.push_back(index);
    values.push_back(entry != (point.*table).end() ? std::string_view(entry->second) : "none");
  }
  for (std::size_t place = 1; place < values.size(); ++place) {
    const auto edge = values.begin() + static_cast<std::ptrdiff_t>(place);
    const auto begin = edge - static_cast<std::ptrdiff_t>(std::min(place, kLookRound));
    const auto end = edge + static_cast<std::ptrdiff_t>(std::min(values.size() - place, kLookRound));
    // So has a spell on another machine that ended soon, which would otherwise leave two steps.
    const bool begins_spell = edge[-1] != edge[0] && place >= 3 && end - edge >= 3 &&
                              std::count(edge - 3, edge, edge[-1]) == 3 && std::count(edge, edge + 3, edge[0]) == 3;
    if (begins_spell || std::find_first_of(begin, edge, edge, end) == edge)
      found.push_back({points[place], of_machine, key, std::string(edge[-1]), std::string(edge[0])});
  }
}

}  // namespace

std::vector<NewCondition> FindNewConditions(const History& history) {
  std::vector<NewCondition> found;
  for (const Described table : {&Point::machine, &Point::settings}) {
    constexpr std::size_t kMostKeys = 64;  // A recording has about ten.
    std::set<std::string> keys;
    for (const Point& point : history.points) {
      for (const auto& [key, value] : point.*table) {
        if (keys.size() < kMostKeys) keys.insert(key);
      }
    }
    for (const std::string& key : keys) AddNewValues(history, table, key, found);
  }
  std::ranges::stable_sort(found, {}, &NewCondition::index);
  return found;
}

std::vector<Presence> FindPresences(const History& history) {
  std::vector<std::uint32_t> used;
  for (std::uint32_t index = 0; index < history.points.size(); ++index) {
    if (history.points[index].left_out.empty()) used.push_back(index);
  }
  std::vector<Presence> found;
  for (const Series& series : history.series) {
    const Metric& metric = series.metric;
    // Each span and benchmark once. Whether a function is sampled, or waiting is known, is partly chance.
    const bool stands_for_itself = IsOfSpan(metric.kind) ? metric.kind == MetricKind::kSpanTypical
                                                         : metric.kind != MetricKind::kFunction &&
                                                               metric.kind != MetricKind::kBenchmarkCpu &&
                                                               !metric.IsProcess(kProcessWait);
    if (!stands_for_itself || metric.role == MetricRole::kTotal || metric.policy.limits.ignored) continue;
    const std::uint32_t first = series.observations.front().point;
    const std::uint32_t last = series.observations.back().point;
    if (first > used.front()) found.push_back({&series, first, true});
    if (last < used.back()) found.push_back({&series, *std::ranges::upper_bound(used, last), false});
  }
  std::ranges::stable_sort(found, {}, &Presence::index);
  return found;
}

}  // namespace ludus::trace
