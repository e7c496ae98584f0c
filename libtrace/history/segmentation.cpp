#include "libtrace/history/segmentation.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <tuple>

namespace ludus::trace {
namespace {

// A steep slope through fewer values cannot be told from a step or two.
constexpr std::size_t kShortestSlope = 8;
// PELT drops a start only once a change has been seen, so a sequence with none would take quadratic time. Past this
// many, the least promising start is dropped too.
constexpr std::size_t kMostStarts = 48;
// In units of the noise's variance, times the logarithm of the number of values.
constexpr double kPenalty = 3;
constexpr double kSpreadOfStep = 0.2;

// Where the last segment may begin.
struct Start {
  std::size_t place;
  double cost = 0;  // Of everything up to the present value, if it does.
  std::size_t expires = SIZE_MAX;
};

double WeightAt(std::span<const double> weights, std::size_t place) { return weights.empty() ? 1 : weights[place]; }

}  // namespace

SegmentFitter::SegmentFitter(std::span<const double> values, std::span<const double> weights)
    : origin_(values.empty() ? 0 : values[0]), sums_(1) {
  for (std::size_t index = 0; index < values.size(); ++index) {
    const double value = values[index] - origin_;
    const double weight = WeightAt(weights, index);
    const auto place = static_cast<long double>(index);
    const Sums last = sums_.back();
    sums_.push_back({last.weights + weight, last.places + weight * place, last.squared_places + weight * place * place,
                     last.values + weight * value, last.squares + weight * value * value,
                     last.moments + weight * static_cast<double>(index) * value});
  }
}

Segment SegmentFitter::Fit(std::size_t begin, std::size_t end, bool slopes) const {
  const Sums& from = sums_[begin];
  const Sums& to = sums_[end];
  const long double weight = to.weights - from.weights;
  const long double places = to.places - from.places;
  const long double middle = places / weight;
  Segment segment{begin,
                  end,
                  slopes,
                  static_cast<double>(weight),
                  static_cast<double>(middle),
                  static_cast<double>(to.squared_places - from.squared_places - middle * places)};
  const double sum = to.values - from.values;
  const double mean = sum / segment.weight;
  const double moment = to.moments - from.moments - segment.middle * sum;
  segment.mean = origin_ + mean;
  segment.slope = moment * segment.SlopeVariance();
  segment.squares = std::max(to.squares - from.squares - mean * sum - segment.slope * moment, 0.0);
  return segment;
}

double MiddleOf(std::vector<double> values) {
  if (values.empty()) return 0;
  const auto upper = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), upper, values.end());
  return values.size() % 2 == 1 ? *upper : *upper / 2 + *std::max_element(values.begin(), upper) / 2;
}

double NoiseOf(std::span<const double> values, std::span<const double> weights) {
  // Of a normal distribution, the smaller three quarters of the sizes have this mean.
  constexpr double kMeanOfSmaller = 0.515;
  if (values.size() < 2) return 0;
  std::vector<double> sizes(values.size() - 1);
  for (std::size_t place = 0; place < sizes.size(); ++place) {
    sizes[place] = std::abs(values[place + 1] - values[place]) /
                   std::sqrt(1 / WeightAt(weights, place) + 1 / WeightAt(weights, place + 1));
  }
  const std::size_t count = std::max<std::size_t>(sizes.size() * 3 / 4, 1);
  const auto end = sizes.begin() + static_cast<std::ptrdiff_t>(count);
  std::nth_element(sizes.begin(), end, sizes.end());
  return std::accumulate(sizes.begin(), end, 0.0) / static_cast<double>(count) / kMeanOfSmaller;
}

std::vector<double> RunningMedian(std::span<const double> values, std::size_t shortest) {
  const std::size_t width = std::min(2 * shortest - 1, values.size());
  std::vector<double> medians(values.size());
  std::vector<double> window(width);
  for (std::size_t place = 0; place < values.size(); ++place) {
    const std::size_t begin = std::min(place - std::min(place, shortest - 1), values.size() - width);
    std::ranges::copy(values.subspan(begin, width), window.begin());
    std::ranges::sort(window);
    medians[place] = window[(width - 1) / 2];
  }
  return medians;
}

std::vector<bool> Outliers(std::span<const double> values, double distance, std::size_t shortest,
                           std::span<const double> weights) {
  const std::vector<double> medians = RunningMedian(values, shortest);
  std::vector<bool> outliers(values.size(), true);
  // Beside a step, the running median is an extreme of its level, or with a bad night even of the other level. So the
  // medians of a value's neighbours count too, and so does a row of values that agree.
  for (std::size_t place = 0; place < values.size(); ++place) {
    for (std::size_t near = std::max<std::size_t>(place, 1) - 1; near < std::min(place + 2, values.size()); ++near) {
      if (std::abs(values[place] - medians[near]) * std::sqrt(WeightAt(weights, place)) <= distance)
        outliers[place] = false;
    }
  }
  for (std::size_t begin = 0; begin + shortest <= values.size(); ++begin) {
    const std::span row = values.subspan(begin, shortest);
    const double middle = MiddleOf({row.begin(), row.end()});
    // A row agrees well enough if it is far tighter than the step that leads to it or from it.
    const double step =
        std::max(std::abs(middle - (begin > 0 ? values[begin - 1] : middle)),
                 std::abs(middle - (begin + shortest < values.size() ? values[begin + shortest] : middle)));
    const double most = std::max(distance, kSpreadOfStep * step);
    if (std::ranges::all_of(row, [&](double value) { return std::abs(value - middle) <= most; }))
      std::fill_n(outliers.begin() + static_cast<std::ptrdiff_t>(begin), shortest, false);
  }
  return outliers;
}

std::vector<Segment> Segments(std::span<const double> values, double noise, std::size_t shortest,
                              std::span<const double> weights) {
  if (values.empty()) return {};
  const SegmentFitter fitter(values, weights);
  if (values.size() < shortest) return {fitter.Fit(0, values.size(), false)};
  const double penalty = kPenalty * std::log(static_cast<double>(values.size())) * noise * noise;
  // For each end, the least cost of the values before it, and the last segment of that division.
  std::vector<double> costs(values.size() + 1, HUGE_VAL);
  std::vector<Segment> last(values.size() + 1);
  costs[0] = 0;
  std::vector<Start> starts;
  for (std::size_t end = shortest; end <= values.size(); ++end) {
    if (std::isfinite(costs[end - shortest])) starts.push_back({end - shortest});
    for (Start& start : starts) {
      Segment segment = fitter.Fit(start.place, end, false);
      if (segment.size() >= kShortestSlope) {
        const Segment sloping = fitter.Fit(start.place, end, true);
        if (sloping.squares + penalty < segment.squares) segment = sloping;
      }
      start.cost = costs[start.place] + segment.squares + (segment.slopes ? 2 : 1) * penalty;
      if (start.cost < costs[end]) std::tie(costs[end], last[end]) = std::pair(start.cost, segment);
    }
    // A start that is this far behind will always lose to one at `end`, once a segment from there is long enough.
    for (Start& start : starts) {
      if (start.cost > costs[end] + 2 * penalty && end - start.place >= kShortestSlope)
        start.expires = std::min(start.expires, end + kShortestSlope);
    }
    std::erase_if(starts, [&](const Start& start) { return start.expires <= end; });
    if (starts.size() > kMostStarts)
      starts.erase(std::ranges::max_element(starts.begin(), starts.end() - kShortestSlope, {}, &Start::cost));
  }
  std::vector<Segment> segments;
  for (std::size_t end = values.size(); end > 0; end = last[end].begin) segments.push_back(last[end]);
  std::ranges::reverse(segments);
  return segments;
}

}  // namespace ludus::trace
