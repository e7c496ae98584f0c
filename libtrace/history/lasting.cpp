#include "libtrace/history/lasting.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "libtrace/history/curve.hpp"

namespace ludus::trace {
namespace {

// For how many points the fit stays on one side of a step, up to kOutlastsSpell. A further step in the same direction
// does not end that.
std::size_t LengthOfSide(const Change& step, bool after) {
  const std::vector<Course::Dot>& dots = step.course->dots;
  const auto edge = std::ranges::lower_bound(dots, step.index, {}, &Course::Dot::point);
  const auto length = [&](auto dot, auto end) {
    std::size_t count = 0;
    for (; dot != end && count < kOutlastsSpell; ++dot, ++count) {
      if (dot->fitted && ((*dot->fitted - step.before) / step.Added() > 0.5) != after) break;
    }
    return count;
  };
  return after ? length(edge, dots.end()) : length(std::make_reverse_iterator(edge), dots.rend());
}

}  // namespace

bool ComesAndGoes(const Change& change) {
  constexpr std::size_t kOneIn = 12;
  if (change.kind != Change::Kind::kStep || !FollowsMachine(change.series())) return false;
  const auto [first, last] =
      change.Added() > 0 ? std::pair(change.to, change.last) : std::pair(change.first, change.from);
  const double fast = std::min(change.before, change.after) + std::abs(change.Added()) / 4;
  const std::span<const Course::Dot> dots = change.course->DotsFromTo(first, last);
  // As measured too, since peers that were disturbed make any value look fast.
  const auto lapses =
      std::ranges::count_if(dots, [&](const Course::Dot& dot) { return dot.adjusted < fast && dot.measured < fast; });
  return static_cast<std::size_t>(lapses) * kOneIn >= dots.size();
}

bool FastestAreAlike(const Change& change) {
  constexpr std::uint32_t kReach = 20;  // Longer than nearly all spells.
  // The first and last quarters of a creep stand for its two sides.
  const std::uint32_t quarter = (change.to - change.from) / 4;
  struct Fastest {
    double value = HUGE_VAL;
    double pace = HUGE_VAL;  // What the correction divided by.
  };
  const auto fastest_in = [&](std::uint32_t first, std::uint32_t last) {
    Fastest fastest;
    for (const Course::Dot& dot : change.course->DotsFromTo(first, last)) {
      fastest.value = std::min(fastest.value, dot.measured);
      if (dot.adjusted > 0) fastest.pace = std::min(fastest.pace, dot.measured / dot.adjusted);
    }
    return fastest;
  };
  const Fastest before = fastest_in(change.from - std::min(change.from, kReach), change.from + quarter);
  const Fastest after = fastest_in(change.to - quarter, change.to + kReach);
  const auto is_little = [&](double ratio) { return std::log(ratio) / std::log(change.after / change.before) < 0.5; };
  // The second test allows for a machine that became faster or slower for good.
  return is_little(after.value / before.value) && is_little(after.value / after.pace / (before.value / before.pace));
}

bool HasBriefLevel(const Change& change) {
  return change.kind == Change::Kind::kStep &&
         std::min(LengthOfSide(change, false), LengthOfSide(change, true)) < kOutlastsSpell;
}

}  // namespace ludus::trace
