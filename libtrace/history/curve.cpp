#include "libtrace/history/curve.hpp"

#include <algorithm>

namespace ludus::trace {
namespace {

Curve CurveThrough(const Series& series, const std::vector<Observation>& observations) {
  constexpr double kKneeOfMaterial = 0.25;
  constexpr double kLeastKneeOfLargest = 1e-9;
  double material = HUGE_VAL;
  double largest = 0;
  for (const Observation& observation : series.observations) {
    material = std::min<double>(material, observation.material);
    largest = std::max(largest, std::abs(observation.value));
  }

  Curve curve{&series,
              std::max({kKneeOfMaterial * material, series.metric.sample_weight, kLeastKneeOfLargest * largest})};
  if (curve.knee == 0 || !std::isfinite(curve.knee)) curve.knee = 1;
  for (const Observation& observation : observations) {
    curve.points.push_back(observation.point);
    curve.values.push_back(observation.value);
    curve.logs.push_back(curve.LogOf(observation.value));
  }
  return curve;
}

}  // namespace

Curve CurveOf(const Series& series) { return CurveThrough(series, series.observations); }

Curve CurveOf(const Series& function, const Series& total) {
  std::vector<Observation> observations = total.observations;
  auto own = function.observations.begin();
  for (Observation& observation : observations) {
    while (own != function.observations.end() && own->point < observation.point) ++own;
    observation.value = own != function.observations.end() && own->point == observation.point ? own->value : 0;
  }
  return CurveThrough(function, observations);
}

const Observation& ObservationAt(const Series& series, std::uint32_t point) {
  const std::vector<Observation>& all = series.observations;
  return *std::ranges::lower_bound(all.begin(), all.end() - 1, point, {}, &Observation::point);
}

bool FollowsMachine(const Series& series) {
  const Metric& metric = series.metric;
  if (metric.policy.exact || series.simulated || metric.IsProcess(kProcessWait)) return false;
  const bool counts_code =
      metric.IsEvent() && !metric.IsTime() &&
      (metric.name.find("instructions") != std::string::npos || metric.name.find("branch") != std::string::npos);
  return metric.VariesWithLoad() && !counts_code;
}

}  // namespace ludus::trace
