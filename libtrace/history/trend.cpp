#include "libtrace/history/trend.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/format.h>

#include "libtrace/gate/judge.hpp"
#include "libtrace/history/detector.hpp"
#include "libtrace/history/spells.hpp"

namespace ludus::trace {
namespace {

// More would make the pace no surer, and would cost time for each step.
constexpr std::size_t kMostPeers = 48;
constexpr std::size_t kOverviewMetrics = 10;
// The kinds of timing that show the machine's pace, from the best.
constexpr std::array kPaceKinds{MetricKind::kSpanCpu,    MetricKind::kBenchmarkCpu, MetricKind::kBenchmarkWall,
                                MetricKind::kSpanSteady, MetricKind::kSpanTypical,  MetricKind::kFunction,
                                MetricKind::kGpuTime};

// A series that never reaches the least change that matters cannot change by that much.
bool CanMatter(const Series& series) {
  return std::ranges::any_of(series.observations, [](const Observation& observation) {
    return std::abs(observation.value) > observation.material;
  });
}

class TrendFinder {
 public:
  TrendFinder(const History& history, bool same_machine) : history_(history), same_machine_(same_machine) {
    for (const Series& series : history.series) {
      if (series.metric.kind == MetricKind::kFunction && series.metric.role == MetricRole::kTotal)
        function_totals_.push_back(&series);
      if (CanMatter(series)) judged_.push_back(&series);
    }
    if (!same_machine) GatherPeers();
  }

  Trend Find() {
    Trend trend{.history = &history_, .conditions = FindNewConditions(history_), .presences = FindPresences(history_)};
    trend.metrics_judged = std::ranges::count_if(judged_, [](const Series* series) { return series->metric.Gated(); });
    trend.points_used =
        std::ranges::count_if(history_.points, [](const Point& point) { return point.left_out.empty(); });
    trend.spells = spells_;
    trend.too_short = std::ranges::any_of(
        judged_, [&](const Series* series) { return trend.points_used < 2 * ShortestLevelOf(*series); });
    const double false_alarms = kAlpha / CountTests();
    const std::vector<const Series*> overview = Overview();
    trend.overview.resize(overview.size());
    std::vector<Change> changes;
    for (const Series* series : judged_) {
      Detection detection = DetectIn(*series, false_alarms);
      std::ranges::move(detection.changes, std::back_inserter(changes));
      if (const auto place = std::ranges::find(overview, series); place != overview.end())
        trend.overview[place - overview.begin()] = detection.course;
    }
    FollowPace(trend, changes);
    Explain(changes, trend, same_machine_);
    std::ranges::stable_sort(changes, std::greater(), [](const Change& change) {
      return std::pair(change.worse, change.worse ? change.impact : -change.impact);
    });
    for (Change& change : changes) {
      std::vector<Change>& list = !change.doubt.empty()                 ? trend.shifts
                                  : change.kind == Change::Kind::kStep  ? trend.steps
                                  : change.kind == Change::Kind::kCreep ? trend.creeps
                                                                        : trend.recent;
      if (change.kind != Change::Kind::kRecent || (change.worse && change.doubt.empty()))
        list.push_back(std::move(change));
    }
    std::stable_partition(trend.shifts.begin(), trend.shifts.end(),
                          [&](const Change& shift) { return &shift.series() == trend.pace.get(); });
    return trend;
  }

 private:
  using Family = std::pair<MetricKind, std::string>;  // The kind, and what a span's counter counts.

  [[nodiscard]] Curve CurveFor(const Series& series) const {
    for (const Series* total : function_totals_) {
      if (series.metric.kind == MetricKind::kFunction && series.metric.unit == total->metric.unit &&
          series.simulated == total->simulated && series.per_frame == total->per_frame)
        return CurveOf(series, *total);
    }
    return CurveOf(series);
  }

  void GatherPeers() {
    std::map<Family, std::vector<const Series*>> families;
    for (const Series& series : history_.series) {
      if (CanBePeer(series) && series.observations.size() >= kShortestLevel)
        families[{series.metric.kind, series.metric.counter}].push_back(&series);
    }
    for (const auto& [family, members] : families) {
      const std::size_t count = std::min(members.size(), kMostPeers);
      std::vector<Curve> curves;
      for (std::size_t index = 0; index < count; ++index)
        curves.push_back(CurveOf(*members[index * members.size() / count]));
      if (count < 2) continue;
      const Peers& peers = peers_.try_emplace(family, curves, history_.points.size()).first->second;
      if (family.first == MetricKind::kFunction) continue;  // Sampling alone makes their times swing.
      const std::optional<double> depth = DepthOfSpells(curves, peers);
      if (depth) with_spells_.insert(&peers);
      // Other programs' turns on the CPU are not the machine's spells, and what they cause is doubted in another way.
      if (depth && !std::ranges::all_of(members, &Series::preemptible))
        spells_ = std::max(spells_.value_or(0), std::expm1(*depth));
    }
  }

  [[nodiscard]] Detection DetectIn(const Series& series, double false_alarms) const {
    const Peers* peers = PeersOf(series);
    return Detect(CurveFor(series), peers, with_spells_.contains(peers), false_alarms);
  }

  [[nodiscard]] const Peers* PeersIn(const Family& family) const {
    const auto found = peers_.find(family);
    return found != peers_.end() ? &found->second : nullptr;
  }

  [[nodiscard]] const Peers* BestPeers(bool with_gpu) const {
    for (const MetricKind kind : kPaceKinds) {
      const Peers* peers = PeersIn({kind, ""});
      if (peers != nullptr && (with_gpu || kind != MetricKind::kGpuTime)) return peers;
    }
    return nullptr;
  }

  // A time of the whole program has no peers of its own kind, and takes the pace from the program's parts.
  [[nodiscard]] const Peers* PeersOf(const Series& series) const {
    const Metric& metric = series.metric;
    if (!FollowsMachine(series)) return nullptr;
    if (const Peers* peers = PeersIn({metric.kind, metric.counter})) return peers;
    const bool is_whole = metric.role == MetricRole::kAlone && metric.kind != MetricKind::kGpuTime;
    return is_whole && !IsOfBenchmark(metric.kind) ? BestPeers(false) : nullptr;
  }

  // A span's times move together, so they count as one, and so do a benchmark's.
  [[nodiscard]] double CountTests() const {
    std::set<std::string_view> names;
    for (const Series* series : judged_) {
      if (!series->metric.policy.exact && !series->metric.policy.limits.ignored) names.insert(series->metric.name);
    }
    return static_cast<double>(std::max<std::size_t>(names.size(), 1));
  }

  // The metrics that a pass of the gate rests on, each name once: those that stand alone, and then the largest parts.
  [[nodiscard]] std::vector<const Series*> Overview() const {
    std::vector<const Series*> all = judged_;
    std::ranges::stable_sort(all, std::greater(), [](const Series* series) {
      const Metric& metric = series->metric;
      return std::tuple(metric.policy.standing,
                        metric.kind == MetricKind::kProcess || metric.kind == MetricKind::kEvent,
                        metric.kind != MetricKind::kSpanTypical && metric.role == MetricRole::kPart, metric.IsTime(),
                        metric.role == MetricRole::kPart ? metric.share : 0);
    });
    std::vector<const Series*> chosen;
    for (const Series* series : all) {
      const auto same_name = [&](const Series* other) { return other->metric.name == series->metric.name; };
      if (chosen.size() < kOverviewMetrics && series->metric.Gated() && series->metric.role != MetricRole::kTotal &&
          series->metric.name != "task-clock" && std::ranges::none_of(chosen, same_name))
        chosen.push_back(series);
    }
    return chosen;
  }

  void FollowPace(Trend& trend, std::vector<Change>& changes) const {
    const Peers* peers = BestPeers(true);
    if (peers == nullptr) return;
    Series pace{{.kind = MetricKind::kProcess, .name = "[all timings]", .unit = kPaceUnit}};
    pace.metric.policy = {Direction::kMoreIsWorse, Standing::kAdvisory};
    for (std::uint32_t point = 0; point < history_.points.size(); ++point) {
      if (const std::optional<double> log = peers->PaceAt(point, nullptr))
        pace.observations.push_back({std::exp(*log), 0, point});
    }
    trend.pace = std::make_unique<Series>(std::move(pace));
    Detection detection = Detect(CurveOf(*trend.pace), nullptr, false, kAlpha);
    trend.overview.push_back(detection.course);
    std::ranges::move(detection.changes, std::back_inserter(changes));
  }

  const History& history_;
  bool same_machine_;
  std::vector<const Series*> judged_;
  std::vector<const Series*> function_totals_;
  std::map<Family, Peers> peers_;
  std::set<const Peers*> with_spells_;
  std::optional<double> spells_;
};

}  // namespace

bool Trend::HasWorseStep() const { return std::ranges::any_of(steps, &Change::worse); }

Trend FindTrend(const History& history, bool same_machine) { return TrendFinder(history, same_machine).Find(); }

}  // namespace ludus::trace
