#include "libtrace/gate/statistics.hpp"

#include <boost/math/distributions/students_t.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ludus::trace {

double StudentQuantile(double upper_tail, std::size_t degrees_of_freedom) {
  // Without promotion to long double, Boost has no tables to fill before main.
  using InDoubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  const boost::math::students_t_distribution<double, InDoubles> distribution(static_cast<double>(degrees_of_freedom));
  return quantile(complement(distribution, upper_tail));
}

Mean MeanOf(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, values.size() > 1 ? std::sqrt(squares / (count - 1) / count) : 0};
}

Number MedianOf(std::vector<Number> values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>((values.size() - 1) / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

Number Rounded(double value) {
  constexpr double kLargest = 9e18;
  return std::abs(value) < kLargest ? Number::Signed(std::llround(value)) : Number::Real(value);
}

double Median(const std::vector<Number>& values) {
  if (values.empty()) return 0;
  std::vector<double> sorted = Approximately(values);
  std::sort(sorted.begin(), sorted.end());
  return sorted[(sorted.size() - 1) / 2] / 2 + sorted[sorted.size() / 2] / 2;
}

std::vector<double> Approximately(const std::vector<Number>& values) {
  std::vector<double> reals(values.size());
  std::transform(values.begin(), values.end(), reals.begin(), [](Number value) { return value.Approximate(); });
  return reals;
}

}  // namespace ludus::trace
