#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "libtrace/history/history.hpp"

namespace ludus::trace {

// A series on the scale on which it is judged. Noise and a slower machine multiply a value, so that is a logarithm.
// Counts may be zero, so below the knee, which is too small to matter, the scale is straight.
struct Curve {
  const Series* series = nullptr;
  double knee = 1;
  std::vector<std::uint32_t> points{};
  std::vector<double> values{};
  std::vector<double> logs{};

  [[nodiscard]] double LogOf(double value) const { return std::asinh(value / knee); }
  [[nodiscard]] double ValueOf(double log) const { return knee * std::sinh(log); }
};

Curve CurveOf(const Series& series);
// A function has no samples, rather than no measurement, at a point that lacks it and has its total.
Curve CurveOf(const Series& function, const Series& total);

// The first at this point or after it, or else the last.
const Observation& ObservationAt(const Series& series, std::uint32_t point);

// Whether a slower or busier machine makes it larger.
bool FollowsMachine(const Series& series);

}  // namespace ludus::trace
