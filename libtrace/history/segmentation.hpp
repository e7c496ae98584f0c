#pragma once

#include <cstddef>
#include <span>
#include <vector>

// Divides a noisy sequence into segments that are level or that slope. It knows nothing of metrics.
//
// The method is PELT (Killick, Fearnhead and Eckley, 2012): the division with the least sum of squared errors, where
// each segment and each slope costs a penalty as in the Bayesian information criterion.

namespace ludus::trace {

// The least-squares line through the values from `begin` up to `end`, or their mean.
struct Segment {
  std::size_t begin = 0, end = 0;
  bool slopes = false;
  double mean = 0;
  double slope = 0;    // From one value to the next.
  double squares = 0;  // Of the errors.

  [[nodiscard]] std::size_t size() const { return end - begin; }
  [[nodiscard]] double Middle() const { return static_cast<double>(begin + end - 1) / 2; }
  [[nodiscard]] double At(double place) const { return mean + slope * (place - Middle()); }
  // These are multiples of one value's variance.
  [[nodiscard]] double SlopeVariance() const;
  [[nodiscard]] double VarianceAt(double place) const;
};

// Fits any stretch of a sequence in constant time.
class SegmentFitter {
 public:
  explicit SegmentFitter(std::span<const double> values);

  [[nodiscard]] Segment Fit(std::size_t begin, std::size_t end, bool slopes) const;

 private:
  struct Sums {
    double values = 0, squares = 0, moments = 0;
  };

  double origin_;           // Taken off each value, so that the sums lose little to rounding.
  std::vector<Sums> sums_;  // Of the values before each place.
};

// Of an even number, halfway between the middle two; zero for none.
double MiddleOf(std::vector<double> values);

// The standard deviation of one value. It comes from the differences between neighbours, of which a step or an outlier
// spoils only one or two.
double NoiseOf(std::span<const double> values);

// For each value, the median of those round it. It keeps a step, and passes over a spike of under `shortest` values.
std::vector<double> RunningMedian(std::span<const double> values, std::size_t shortest);

// Which values are further than `distance` from every level round them.
std::vector<bool> Outliers(std::span<const double> values, double distance, std::size_t shortest);

// The segments cover all values, and each has at least `shortest` if there are that many. `noise` is above zero.
std::vector<Segment> Segments(std::span<const double> values, double noise, std::size_t shortest);

}  // namespace ludus::trace
