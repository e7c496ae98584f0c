#pragma once

#include <array>
#include <vector>

#include "libtrace/gate/metric_table.hpp"

// The decision, which man/ludus-prof-gate.7.md explains. Exact, paired and unpaired metrics are all decided by one
// rule, and differ only in how their change and its uncertainty are estimated.

namespace ludus::trace {

// The chance of any false alarm in a comparison, and of a true change outside one confidence interval.
inline constexpr double kAlpha = 0.05;
// With fewer pairs, their own spread says too little.
inline constexpr std::size_t kFewestPairs = 5;
// With fewer unpaired runs on a side, theirs does.
inline constexpr std::size_t kFewestRuns = 3;

// How far a metric moved from the base to the head.
struct EstimatedChange {
  double before = 0;
  bool is_logarithm = false;  // The sizes below are logarithms of ratios, and not amounts.
  double mean = 0;
  double interval = 0;  // Half the width of the confidence interval.
  double proof = 0;     // The most that noise could explain. It may be infinite.
};

// Estimates the noise between captures that were made at different times. The machine's speed may have drifted between
// them, and the only evidence for that is how far the other spans or functions moved.
class UnpairedNoise {
 public:
  explicit UnpairedNoise(const MetricTable& table);

  // `false_alarms` is the chance of one that this metric is allowed.
  [[nodiscard]] EstimatedChange ChangeOf(const Metric& metric, double false_alarms) const;

 private:
  // How far the other parts of this kind moved.
  [[nodiscard]] double Drift(MetricKind kind, const Metric& metric, double quantile) const;

  const MetricTable& table_;
  std::array<std::vector<double>, kMetricKindCount> movements_;  // Sorted.
  bool mostly_waits_;
};

}  // namespace ludus::trace
