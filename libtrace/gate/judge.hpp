#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "libtrace/gate/metric_table.hpp"

// The decision rules, which man/ludus-prof-gate.7.md explains. Each gives a judgement to the metrics that it is passed.

namespace ludus::trace {

// The chance of any false alarm in a comparison.
inline constexpr double kAlpha = 0.05;
// A worst case under this share of the whole does not hold up a pass.
inline constexpr double kNegligibleShare = 0.005;
// With fewer pairs, their own spread says too little.
inline constexpr std::size_t kFewestPairs = 5;

// Judges a metric that needs no statistics: one that repeats, or has no ratio. False for any other.
bool JudgeOutright(Metric& metric);
// The runs of the two sides belong together by position.
void JudgePaired(const std::vector<Metric*>& metrics, std::uint32_t looks);
void JudgeUnpaired(const std::vector<Metric*>& metrics, const MetricTable& table);

// What the rules share. They work on the logarithm of how many times worse the head is.
double Worsening(const Metric& metric, double base, double head);
// Fills in the change, its interval and the worst case, and whether that case matters.
Judgement Estimate(const Metric& metric, double worsening, double half_width, double worst_case);
// For a change that is not proven.
Verdict PassOrNot(const Metric& metric, const Judgement& judgement);

}  // namespace ludus::trace
