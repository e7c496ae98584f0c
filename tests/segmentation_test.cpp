// How trend divides a sequence into levels and slopes, and how often it is right, on seeded noise.

#include "libtrace/history/segmentation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "libtrace/history/trend.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/history.hpp"
#include "tests/support/noise.hpp"

namespace ludus::test {
namespace {

double Cost(const std::vector<trace::Segment>& segments, double penalty) {
  double cost = 0;
  for (const trace::Segment& segment : segments) cost += segment.squares + (segment.slopes ? 2 : 1) * penalty;
  return cost;
}

// The least cost of any division, with nothing pruned.
double LeastCost(const std::vector<double>& values, double penalty) {
  const trace::SegmentFitter fitter(values);
  std::vector<double> costs(values.size() + 1, HUGE_VAL);
  costs[0] = 0;
  for (std::size_t end = 3; end <= values.size(); ++end) {
    for (std::size_t begin = 0; begin + 3 <= end; ++begin) {
      for (const bool slopes : {false, end - begin >= 8})
        costs[end] = std::min(costs[end], costs[begin] + Cost({fitter.Fit(begin, end, slopes)}, penalty));
    }
  }
  return costs.back();
}

TEST_CASE("a segment is the least-squares line, and the noise passes over steps and spikes") {
  const std::vector<double> line{9, 1, 3, 5, 7, 9};
  const trace::Segment sloping = trace::SegmentFitter(line).Fit(1, 6, true);
  CHECK(sloping.slope == Approx(2));
  CHECK(sloping.At(5) == Approx(9));
  CHECK(sloping.squares == Approx(0).margin(1e-9));
  CHECK(trace::SegmentFitter(line).Fit(1, 6, false).squares == Approx(40));
  CHECK(trace::RunningMedian(std::vector<double>{1, 1, 9, 1, 1, 1, 5, 5, 5, 5, 9}, 3) ==
        std::vector<double>{1, 1, 1, 1, 1, 1, 5, 5, 5, 5, 5});
  std::mt19937 random(1);
  std::vector<double> values;
  values.reserve(2000);
  for (int place = 0; place < 2000; ++place)
    values.push_back(Normal(random) + (place > 700 ? 50 : 0) + (place % 100 == 0 ? 90 : 0));
  CHECK(trace::NoiseOf(values) == Approx(1).epsilon(0.1));
}

TEST_CASE("a value with a weight of three counts as three values") {
  const std::vector<double> values{0, 4, 2};
  const trace::SegmentFitter fitter(values, std::vector<double>{3, 1, 1});
  const trace::Segment level = fitter.Fit(0, 3, false);
  CHECK(level.mean == Approx(1.2));
  CHECK(level.squares == Approx(3 * 1.2 * 1.2 + 2.8 * 2.8 + 0.8 * 0.8));
  CHECK(level.VarianceAt(0) == Approx(0.2));
  const trace::Segment line = fitter.Fit(0, 3, true);
  CHECK(line.slope == Approx(1.375));
  CHECK(line.At(0) == Approx(0.375));
}

TEST_CASE("a slope keeps its precision at the end of the longest history") {
  std::vector<double> values(100'000);
  std::iota(values.end() - 8, values.end(), 0);
  const trace::SegmentFitter fitter(values, std::vector<double>(values.size(), 0.3));
  CHECK(fitter.Fit(values.size() - 8, values.size(), true).slope == Approx(1).epsilon(1e-3));
}

TEST_CASE("pruning loses no better division") {
  std::mt19937 random(2);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<double> values(3 + random() % 48);
    double level = 0;
    double slope = 0;
    for (double& value : values) {
      if (random() % 12 == 0) level += 5 * Normal(random);
      if (random() % 20 == 0) slope = Normal(random);
      value = (level += slope) + Normal(random);
    }
    const double penalty = 3 * std::log(static_cast<double>(values.size()));
    INFO(fmt::format("{}", fmt::join(values, " ")));
    CHECK(Cost(trace::Segments(values, 1, 3), penalty) == Approx(LeastCost(values, penalty)));
  }
}

TEST_CASE("a long sequence keeps its steps although starts are dropped") {
  std::mt19937 random(3);
  std::vector<double> values;
  values.reserve(5000);
  for (int place = 0; place < 5000; ++place) values.push_back(Normal(random) + (place / 1000 % 2 == 1 ? 8 : 0));
  std::vector<std::size_t> begins;
  for (const trace::Segment& segment : trace::Segments(values, 1, 3)) begins.push_back(segment.begin);
  CHECK(begins == std::vector<std::size_t>{0, 1000, 2000, 3000, 4000});
}

TEST_CASE("plain noise seldom gives a step, and a step's interval usually holds its size") {
  constexpr int kTrials = 300;
  std::mt19937 random(5);
  const auto steps_in = [&](double factor) {
    trace::History history = EmptyHistory(30, 6);
    for (trace::Series& series : history.series) {
      const double step = series.metric.name == "0" ? factor : 1;
      for (std::uint32_t point = 0; point < 30; ++point) {
        const double pace = 1 + 0.1 * (point * 7 % 5);
        series.observations.push_back(
            {1e6 * pace * (point >= 18 ? step : 1) * (1 + 0.015 * Normal(random)), 2e4, point});
      }
    }
    std::vector<std::array<double, 2>> intervals;
    for (const trace::Change& step : trace::FindTrend(history, false).steps)
      intervals.push_back({step.low.value_or(0), step.high.value_or(0)});
    return intervals;
  };
  int false_alarms = 0;
  int held = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    false_alarms += steps_in(1).empty() ? 0 : 1;
    const auto found = steps_in(1.12);
    held += found.size() == 1 && found[0][0] <= 0.12 && found[0][1] >= 0.12 ? 1 : 0;
  }
  CHECK(false_alarms <= kTrials / 100);
  CHECK(held >= kTrials * 9 / 10);
}

}  // namespace
}  // namespace ludus::test
