#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "libtrace/history/history.hpp"

namespace ludus::trace {

// One metric over the history, as it was judged.
struct Course {
  struct Dot {
    std::uint32_t point;
    double measured;
    double adjusted;               // To the machine's usual pace.
    std::optional<double> fitted;  // Nothing for an outlier.
  };

  const Series* series;
  bool has_peers = false;  // Without them, the adjusted values are the measured ones.
  std::vector<Dot> dots{};

  // Both ends are included.
  [[nodiscard]] std::span<const Dot> DotsFromTo(std::uint32_t first_point, std::uint32_t last_point) const {
    const auto begin = std::ranges::lower_bound(dots, first_point, {}, &Dot::point);
    return {begin, std::ranges::upper_bound(begin, dots.end(), last_point, {}, &Dot::point)};
  }
};

struct Change {
  enum class Kind : std::uint8_t {
    kStep,
    kCreep,
    kRecent,  // The last points are off, but are too few to be a step.
  };

  Kind kind;
  std::shared_ptr<const Course> course;
  // Points. The change lies between the first two, and most likely just before the third.
  std::uint32_t from = 0, to = 0, index = 0;
  std::uint32_t previous = 0;         // The last point before `index` that counted.
  std::uint32_t first = 0, last = 0;  // The ends of the two levels.
  double before = 0, after = 0;
  // After over before, minus one, and its 95% confidence interval. Growth from zero has no ratio.
  std::optional<double> change{}, low{}, high{};
  std::optional<double> machine{};  // What the peers did at the same time, likewise. It is not in `change`.
  bool worse = false;
  bool excused = false;  // By a rule. It is kept only until it has explained the totals that include it.
  double impact = 0;     // The size of the change, as a share of the metric's total.
  std::string doubt{};   // Why it is not put down to the code.
  std::vector<std::string> notes{};
  std::vector<const Series*> also{};  // Those that show the same change.

  [[nodiscard]] const Series& series() const { return *course->series; }
  [[nodiscard]] const Metric& metric() const { return course->series->metric; }
  [[nodiscard]] double Added() const { return after - before; }
};

}  // namespace ludus::trace
