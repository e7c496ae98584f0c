#pragma once

#include <vector>

#include "libtrace/history/change.hpp"
#include "libtrace/history/peers.hpp"

// Finds the steps and creeps of one metric. man/ludus-prof-trend.1.md explains the rule.

namespace ludus::trace {

// How many points a level must last. A count that repeats has no bad nights to speak of, and needs fewer.
inline constexpr std::size_t kShortestLevel = 3;
inline std::size_t ShortestLevelOf(const Series& series) { return series.metric.policy.exact ? 2 : kShortestLevel; }

struct Detection {
  std::shared_ptr<const Course> course;
  std::vector<Change> changes;
};

// `peers` may be null, unless the machine `has_spells`. `false_alarms` is the chance of one that this metric is
// allowed.
Detection Detect(const Curve& curve, const Peers* peers, bool has_spells, double false_alarms);

}  // namespace ludus::trace
