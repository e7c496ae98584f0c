// One change to a program moves many metrics, and some changes of a metric are no change to the program.

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "libtrace/analysis/spans/grouping.hpp"
#include "libtrace/history/curve.hpp"
#include "libtrace/history/lasting.hpp"
#include "libtrace/history/load.hpp"
#include "libtrace/history/segmentation.hpp"
#include "libtrace/history/trend.hpp"

namespace ludus::trace {
namespace {

// One change explains another if it accounts for this share of it.
constexpr double kExplains = 0.5;
// Runs whose lengths differ by more than this share their start-up among too unlike numbers of frames.
constexpr double kUnlikeFrames = 1.1;

bool Covers(const Change& change, std::uint32_t index) { return index > change.from && index <= change.to; }

bool Coincide(const Change& first, const Change& second) {
  return first.kind == second.kind && first.from <= second.to && second.from <= first.to;
}

bool SameWay(const Change& first, const Change& second) { return (first.Added() > 0) == (second.Added() > 0); }

bool IsPart(const Change& change) { return change.metric().role == MetricRole::kPart; }

// A time or a total that includes the program's parts.
bool IsWhole(const Change& change) {
  const Metric& metric = change.metric();
  return metric.role == MetricRole::kTotal ||
         (metric.role == MetricRole::kAlone && metric.IsTime() && !IsOfBenchmark(metric.kind) &&
          (metric.kind == MetricKind::kFrame || metric.kind == MetricKind::kGpuTime ||
           metric.kind >= MetricKind::kEvent));
}

// Of several views of one change, the one with the lowest rank is reported.
auto RankOfView(const Change& change) {
  const Metric& metric = change.metric();
  return std::tuple(change.excused, !change.doubt.empty(), change.series().preemptible,
                    metric.kind == MetricKind::kSpanCalls, metric.role == MetricRole::kTotal, metric.IsElapsedTime(),
                    metric.kind != MetricKind::kProcess, metric.kind == MetricKind::kSpanSteady,
                    change.to - change.from, change.high.value_or(0) - change.low.value_or(0));
}

class Explainer {
 public:
  Explainer(std::vector<Change>& changes, const Trend& trend, bool same_machine)
      : changes_(changes),
        trend_(trend),
        points_(trend.history->points),
        same_machine_(same_machine),
        dropped_(changes.size()) {
    const MachineLoad load(*trend.history);
    for (Change& change : changes_) {
      if (!same_machine) RaiseDoubt(change, load);
    }
    std::ranges::stable_sort(changes_, {}, RankOfView);
    for (std::size_t index = 0; index < changes_.size(); ++index) {
      const Change& change = changes_[index];
      if (change.kind == Change::Kind::kCreep) {
        creeps_.push_back(index);
      } else {
        by_place_.emplace(change.index, index);
      }
    }
  }

  void Run() {
    ForEach([&](Change& change) { return IsRedrawing(change) || IsSlack(change); });
    ForEach([&](Change& change) { return &change.series() == trend_.pace.get() && IsPaceOfSteps(change); });
    ForEach([&](Change& change) { return IsRenamedFunction(change); });
    ForEach([&](Change& change) { return !IsWhole(change) && JoinBetterView(change); });
    ForEach([&](Change& change) { return IsWhole(change) && JoinParts(change); });
    ForEach([&](Change& change) { return IsWhole(change) && JoinBetterView(change); });
    ForEach([&](Change& change) {
      AddNotes(change);
      if (change.series().simulated && !IsPart(change)) RankAfterParts(change);
      return change.excused;
    });
    std::vector<Change> kept;
    for (std::size_t index = 0; index < changes_.size(); ++index) {
      if (!dropped_[index]) kept.push_back(std::move(changes_[index]));
    }
    changes_ = std::move(kept);
  }

 private:
  // Drops the changes for which `drops` holds.
  template <class Drops>
  void ForEach(Drops drops) {
    for (std::size_t index = 0; index < changes_.size(); ++index)
      dropped_[index] = dropped_[index] || drops(changes_[index]);
  }

  // The other changes at the same place, from the best view.
  [[nodiscard]] std::vector<Change*> Beside(const Change& change) const {
    constexpr std::uint32_t kReach = 2;
    std::vector<std::size_t> near = creeps_;
    if (change.kind != Change::Kind::kCreep) {
      near.clear();
      const auto end = by_place_.upper_bound(change.to + kReach);
      for (auto entry = by_place_.lower_bound(change.from - std::min(change.from, kReach)); entry != end; ++entry)
        near.push_back(entry->second);
      std::ranges::sort(near);
    }
    std::vector<Change*> others;
    for (const std::size_t index : near) {
      Change& other = changes_[index];
      if (!dropped_[index] && &other != &change && Coincide(change, other)) others.push_back(&other);
    }
    return others;
  }

  [[nodiscard]] std::string ConditionsAt(const Change& change) const {
    std::string text;
    for (const NewCondition& condition : trend_.conditions) {
      if (!Covers(change, condition.index)) continue;
      text += fmt::format("{}{} changed ({}: {} to {})", text.empty() ? "" : "; ",
                          condition.of_machine ? "the machine" : "a setting of the recording", condition.key,
                          condition.before, condition.after);
    }
    return text;
  }

  [[nodiscard]] double FramesNear(std::uint32_t point, int direction) const {
    std::vector<double> frames;
    for (std::size_t index = point; index < points_.size() && frames.size() < 3; index += direction) {
      if (points_[index].frames > 0) frames.push_back(static_cast<double>(points_[index].frames));
    }
    return MiddleOf(frames);
  }

  // Some spells hit just one timing, and so are not taken out. They may be deeper than those that the peers show.
  [[nodiscard]] bool MayBeSpell(const Change& change) const {
    constexpr double kDeeper = 3;
    return trend_.spells && change.change && FollowsMachine(change.series()) &&
           std::abs(std::log1p(*change.change)) < kDeeper * std::log1p(*trend_.spells);
  }

  void RaiseDoubt(Change& change, const MachineLoad& load) const {
    const Metric& metric = change.metric();
    const std::string conditions = change.kind == Change::Kind::kCreep ? "" : ConditionsAt(change);
    const double frames_before = FramesNear(change.previous, -1);
    const double frames_after = FramesNear(change.to, 1);
    const bool is_exact = metric.policy.exact || change.series().simulated;
    if (!conditions.empty() && !is_exact) {
      change.doubt = conditions;
    } else if (&change.series() == trend_.pace.get()) {
      change.doubt = "the timings moved together: the machine or its load, or else the whole build";
    } else if (metric.IsElapsedTime() && metric.policy.standing != Standing::kRequired &&
               !(IsOfBenchmark(metric.kind) && change.machine)) {
      change.doubt = "only elapsed time moved, which includes the machine's other work";
    } else if (load.MayHavePreempted(change)) {
      change.doubt = "the program was waiting for a CPU, which stretches wall time";
    } else if (load.MayHaveCaused(change)) {
      change.doubt = "the machine was busier on the slower side, and captures under like load do not show it";
    } else if (change.impact < kMostOfLoad && ComesAndGoes(change)) {
      change.doubt = "some captures on the slower side are as fast as those on the other";
    } else if (change.series().per_frame && !IsPart(change) &&
               (change.Added() > 0 ? frames_before > kUnlikeFrames * frames_after
                                   : frames_after > kUnlikeFrames * frames_before)) {
      change.doubt =
          fmt::format("runs went from {} frames to {}, which share the cost of starting", frames_before, frames_after);
    } else if (MayBeSpell(change)) {
      DoubtAsSpell(change);
    }
  }

  void DoubtAsSpell(Change& change) const {
    if (FastestAreAlike(change)) {
      change.doubt = "the machine has slow spells, and the fastest captures on each side do not show the change";
      return;
    }
    if (!HasBriefLevel(change)) return;
    if (change.worse && points_.size() - change.index < kOutlastsSpell) {
      change.kind = Change::Kind::kRecent;
    } else {
      change.doubt = fmt::format("the machine has slow spells, and one level lasts under {} captures", kOutlastsSpell);
    }
  }

  // Self time moves between a span and those inside it when they are newly marked, or no longer.
  [[nodiscard]] bool IsRedrawing(const Change& change) const {
    const Metric& metric = change.metric();
    if (!IsPart(change) || !IsOfSpan(metric.kind) || metric.kind == MetricKind::kSpanCalls) return false;
    const std::string inside = change.series().span + std::string(Grouping::kPathSeparator);
    double moved = 0;
    for (const Series& other : trend_.history->series) {
      const bool appeared = Covers(change, other.observations.front().point);
      const bool vanished = Covers(change, other.observations.back().point + 1);
      if (appeared == vanished || other.metric.kind != metric.kind || other.metric.counter != metric.counter ||
          other.metric.path.find(inside) == std::string::npos)
        continue;
      moved += appeared ? -other.observations.front().value : other.observations.back().value;
    }
    return moved / change.Added() >= kExplains;
  }

  // A wait that changes only because the work before it changed the other way, as for a display, delays nothing.
  [[nodiscard]] bool IsSlack(const Change& change) const {
    const Metric& metric = change.metric();
    if (IsOfBenchmark(metric.kind) || (!metric.IsProcess(kProcessWait) && !metric.waiting)) return false;
    return std::ranges::any_of(Beside(change), [&](const Change* work) {
      return work->metric().IsTime() && !work->metric().waiting && !work->metric().IsProcess(kProcessWait) &&
             -work->Added() / change.Added() >= kExplains;
    });
  }

  // Most of the peers changed themselves, and were found to.
  [[nodiscard]] bool IsPaceOfSteps(const Change& pace) const {
    return std::ranges::any_of(Beside(pace), [&](const Change* step) {
      return SameWay(pace, *step) && step->machine && *step->machine / pace.change.value_or(1) < kExplains;
    });
  }

  // Inlining and tidying move instructions between functions. That is no change unless the total goes the same way.
  [[nodiscard]] bool OnlyMoved(const Change& change) const {
    for (const Series& total : trend_.history->series) {
      if (total.metric.kind != MetricKind::kFunction || total.metric.role != MetricRole::kTotal || !total.simulated)
        continue;
      const double added = ObservationAt(total, change.to).value - ObservationAt(total, change.from).value;
      return (change.Added() > 0 ? added : -added) <= ObservationAt(change.series(), change.from).material;
    }
    return false;
  }

  // A function comes or goes when it is renamed or inlined, which only its total can tell from a change in the work.
  [[nodiscard]] bool IsRenamedFunction(const Change& change) const {
    if (change.metric().kind != MetricKind::kFunction || !IsPart(change)) return false;
    if (change.series().simulated) return OnlyMoved(change);
    const auto is_absent = [](const Change& one) {
      return std::min(one.before, one.after) < 0.01 * std::max(one.before, one.after);
    };
    const std::vector<Change*> others = Beside(change);
    const bool total_moved = std::ranges::any_of(others, [&](const Change* total) {
      return total->metric().kind == MetricKind::kFunction && !IsPart(*total) && SameWay(change, *total);
    });
    if (total_moved) return false;
    if (is_absent(change)) return true;
    double moved = 0;
    for (const Change& other : changes_) {
      if (other.metric().kind == MetricKind::kFunction && is_absent(other) && Coincide(change, other))
        moved -= other.Added();
    }
    return moved / change.Added() >= kExplains;
  }

  static void Join(const Change& change, Change& into) {
    into.also.push_back(&change.series());
    into.also.insert(into.also.end(), change.also.begin(), change.also.end());
  }

  bool JoinBetterView(const Change& change) const {
    const Metric& metric = change.metric();
    for (Change* other : Beside(change)) {
      if (other > &change || !SameWay(change, *other)) continue;
      const Metric& view = other->metric();
      const bool of_one_span = IsOfSpan(metric.kind) && IsOfSpan(view.kind) && metric.name == view.name;
      const bool of_one_benchmark = IsOfBenchmark(metric.kind) && IsOfBenchmark(view.kind) && metric.name == view.name;
      const bool of_one_series =
          !IsOfSpan(metric.kind) && metric.role == MetricRole::kAlone && metric.name == view.name;
      if (of_one_span || of_one_benchmark || of_one_series ||
          (IsWhole(change) && IsWhole(*other) && metric.unit == view.unit)) {
        Join(change, *other);
        return true;
      }
    }
    return false;
  }

  bool JoinParts(const Change& whole) const {
    double added = 0;
    Change* largest = nullptr;
    for (Change* part : Beside(whole)) {
      if (IsWhole(*part) || part->metric().unit != whole.metric().unit || !SameWay(whole, *part)) continue;
      added += part->Added();
      if (largest == nullptr || part->impact > largest->impact) largest = part;
    }
    // Other load stretches whatever a part adds to the elapsed time.
    if (largest == nullptr || (added / whole.Added() < kExplains && whole.doubt.empty())) return false;
    Join(whole, *largest);
    return true;
  }

  // The count of all instructions is a step of its own, but the function behind it says more.
  void RankAfterParts(Change& total) const {
    for (const Change* part : Beside(total)) {
      if (!IsPart(*part) || !SameWay(total, *part)) continue;
      total.impact = std::min(total.impact, std::nextafter(part->impact, 0));
      total.excused |= part->excused && part->Added() / total.Added() >= kExplains;
    }
  }

  void AddNotes(Change& change) const {
    if (!change.doubt.empty()) return;
    if (const std::string conditions = ConditionsAt(change); !conditions.empty()) change.notes.push_back(conditions);
    if (FollowsMachine(change.series()) && !change.machine && !same_machine_)
      change.notes.emplace_back("no other timing shows the machine's pace, so this may be the machine");
    const auto is_new_here = [&](const Presence& presence) {
      return presence.appeared && Covers(change, presence.index) && presence.series->metric.role == MetricRole::kPart;
    };
    const auto added = std::ranges::find_if(trend_.presences, is_new_here);
    if (IsWhole(change) && change.worse && added != trend_.presences.end())
      change.notes.push_back(fmt::format("{} is new here", added->series->metric.name));
  }

  std::vector<Change>& changes_;
  const Trend& trend_;
  const std::vector<Point>& points_;
  bool same_machine_;
  std::vector<bool> dropped_;
  std::multimap<std::uint32_t, std::size_t> by_place_;
  std::vector<std::size_t> creeps_;
};

}  // namespace

void Explain(std::vector<Change>& changes, const Trend& trend, bool same_machine) {
  Explainer(changes, trend, same_machine).Run();
}

}  // namespace ludus::trace
