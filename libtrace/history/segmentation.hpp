#pragma once

#include <cstddef>
#include <span>
#include <vector>

// Divides a noisy sequence into segments that are level or that slope. It knows nothing of metrics.
//
// The method is PELT (Killick, Fearnhead and Eckley, 2012): the division with the least sum of squared errors, where
// each segment and each slope costs a penalty as in the Bayesian information criterion.
//
// A value's weight is one over its variance, where the noise's variance is one. No weights means that all are one.

namespace ludus::trace {

// The least-squares line through the values from `begin` up to `end`, or their mean.
struct Segment {
  std::size_t begin = 0, end = 0;
  bool slopes = false;
  double weight = 0;   // Of all its values.
  double middle = 0;   // Their mean place.
  double inertia = 0;  // The sum of their squared distances from that place.
  double mean = 0;
  double slope = 0;    // From one value to the next.
  double squares = 0;  // Of the errors.

  [[nodiscard]] std::size_t size() const { return end - begin; }
  [[nodiscard]] double At(double place) const { return mean + slope * (place - middle); }
  // These are multiples of the noise's variance.
  [[nodiscard]] double SlopeVariance() const { return slopes ? 1 / inertia : 0; }
  [[nodiscard]] double VarianceAt(double place) const {
    return 1 / weight + (place - middle) * (place - middle) * SlopeVariance();
  }
};

// Fits any stretch of a sequence in constant time.
class SegmentFitter {
 public:
  explicit SegmentFitter(std::span<const double> values, std::span<const double> weights = {});

  [[nodiscard]] Segment Fit(std::size_t begin, std::size_t end, bool slopes) const;

 private:
  struct Sums {
    // The squares of late places are so large that a double would lose a short segment's inertia.
    long double weights = 0, places = 0, squared_places = 0;
    double values = 0, squares = 0, moments = 0;
  };

  double origin_;           // Taken off each value, so that the sums lose little to rounding.
  std::vector<Sums> sums_;  // Of the values before each place.
};

// Of an even number, halfway between the middle two; zero for none.
double MiddleOf(std::vector<double> values);

// The standard deviation of one value. It comes from the differences between neighbours, of which a step or an outlier
// spoils only one or two.
double NoiseOf(std::span<const double> values, std::span<const double> weights = {});

// For each value, the median of those round it. It keeps a step, and passes over a spike of under `shortest` values.
std::vector<double> RunningMedian(std::span<const double> values, std::size_t shortest);

// Which values are further than `distance` from every level round them. One with less weight may lie further out.
std::vector<bool> Outliers(std::span<const double> values, double distance, std::size_t shortest,
                           std::span<const double> weights = {});

// The segments cover all values, and each has at least `shortest` if there are that many. `noise` is above zero.
std::vector<Segment> Segments(std::span<const double> values, double noise, std::size_t shortest,
                              std::span<const double> weights = {});

}  // namespace ludus::trace
