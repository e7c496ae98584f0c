#pragma once

#include <cmath>
#include <optional>
#include <string>

#include "libtrace/gate/comparison.hpp"

namespace ludus::trace {

// How much worse the head of a comparison is than its base, in the one metric that a bisection follows.
struct Slowdown {
  // The estimate and its confidence interval, on a scale where the slowdowns of successive commits add up.
  double size = 0, low = 0, high = 0;
  bool regressed = false;  // By the gate's rule.
  Judgement judgement{};   // For reports.

  [[nodiscard]] double Margin() const { return (high - low) / 2; }
  // In the metric's own unit.
  [[nodiscard]] double Amount() const { return std::abs(judgement.after - judgement.before); }
};

// The metric that regressed between the good and the bad commit, to be found again in other comparisons.
class FollowedMetric {
 public:
  // The evidence for the worst finding. With a glob, the first regressed metric that matches it, if no finding does.
  static std::optional<FollowedMetric> Choose(const Comparison& comparison, const std::string& glob);

  // Null unless both sides have it.
  [[nodiscard]] const Metric* In(const Comparison& comparison) const;
  // `metric` is what In gave.
  [[nodiscard]] Slowdown SlowdownOf(const Metric& metric) const;

  // As it was in the comparison that it was chosen from.
  [[nodiscard]] const Metric& metric() const { return metric_; }

 private:
  explicit FollowedMetric(const Metric& metric);

  Metric metric_;
  bool by_ratio_;
};

}  // namespace ludus::trace
