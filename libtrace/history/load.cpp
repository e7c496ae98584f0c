#include "libtrace/history/load.hpp"

#include <algorithm>
#include <cmath>

#include "libtrace/history/curve.hpp"
#include "libtrace/history/segmentation.hpp"

namespace ludus::trace {
namespace {

// Less crowding than this, or a smaller difference in it, is an idle machine's jitter.
constexpr double kCrowded = 0.1;
constexpr double kBusier = 0.2;

}  // namespace

MachineLoad::MachineLoad(const History& history) {
  // Where a program's own waiting is not known, its quickest capture stands for an idle machine.
  double idle = HUGE_VAL;
  for (const Point& point : history.points) {
    if (point.stretch && !point.wait_is_known) idle = std::min(idle, *point.stretch);
  }
  for (const Point& point : history.points)
    crowdings_.push_back(point.stretch.value_or(NAN) - (point.wait_is_known ? 0 : idle));
}

std::vector<MachineLoad::Sample> MachineLoad::SamplesOf(const Change& change, bool higher) const {
  const bool after = higher == (change.Added() > 0);
  const bool creeps = change.kind == Change::Kind::kCreep;
  const std::uint32_t first = !after ? change.first : creeps ? change.to : change.index;
  const std::uint32_t last = after ? change.last : change.previous;
  std::vector<Sample> samples;
  for (const Course::Dot& dot : change.course->DotsFromTo(first, last)) {
    if (!std::isnan(crowdings_[dot.point])) samples.push_back({crowdings_[dot.point], dot.adjusted});
  }
  return samples;
}

double MachineLoad::MeanCrowding(const std::vector<Sample>& samples) {
  double sum = 0;
  for (const Sample& sample : samples) sum += sample.crowding;
  return sum / static_cast<double>(std::max<std::size_t>(samples.size(), 1));
}

bool MachineLoad::MayHavePreempted(const Change& change) const {
  if (!change.series().preemptible || !change.change) return false;
  const std::vector<Sample> slower = SamplesOf(change, true);
  if (MeanCrowding(slower) <= std::max(kCrowded, std::abs(std::log1p(*change.change)) / 2)) return false;
  // The captures of the slower level that had the CPUs to themselves settle it.
  std::vector<double> idle;
  for (const Sample& sample : slower) {
    if (sample.crowding <= kCrowded) idle.push_back(sample.value);
  }
  return idle.size() < 2 || MiddleOf(idle) < (change.before + change.after) / 2;
}

bool MachineLoad::MayHaveCaused(const Change& change) const {
  if (!FollowsMachine(change.series()) || change.impact >= kMostOfLoad) return false;
  const std::vector<Sample> slower = SamplesOf(change, true);
  const std::vector<Sample> faster = SamplesOf(change, false);
  if (slower.empty() || faster.empty() || MeanCrowding(slower) - MeanCrowding(faster) < kBusier) return false;
  const double boundary = (MeanCrowding(slower) + MeanCrowding(faster)) / 2;
  double gained = 0;
  double weights = 0;
  for (const bool busy : {false, true}) {
    const auto values_of = [&](const std::vector<Sample>& samples) {
      std::vector<double> values;
      for (const Sample& sample : samples) {
        if ((sample.crowding > boundary) == busy) values.push_back(sample.value);
      }
      return values;
    };
    const std::vector<double> high = values_of(slower);
    const std::vector<double> low = values_of(faster);
    if (high.empty() || low.empty()) continue;
    const double weight = static_cast<double>(high.size() * low.size()) / static_cast<double>(high.size() + low.size());
    gained += weight * (MiddleOf(high) - MiddleOf(low));
    weights += weight;
  }
  return weights == 0 || gained / weights < std::abs(change.Added()) / 2;
}

}  // namespace ludus::trace
