#include "libtrace/history/correction.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "libtrace/history/spells.hpp"

namespace ludus::trace {
namespace {

// Peers are divided out unless the series has under this share of the noise without them.
constexpr double kQuieterAlone = 0.75;
// This takes the place of kUnlikeShare where the peers are too few to show how unlike they are.
constexpr double kUnlikeShareOfFew = 0.5;
constexpr std::size_t kFewPeers = 3;
// A timing may be off the machine's movement by this many times as much as a typical peer is.
constexpr double kUnlikePeers = 2;

Course::Dot DividedDot(const Curve& curve, std::size_t place, double log_of_divisor) {
  return {curve.points[place], curve.values[place], curve.values[place] / std::exp(log_of_divisor), {}};
}

class CorrectionBySpells final : public Correction {
 public:
  CorrectionBySpells(const Curve& curve, Spells spells) : curve_(curve), spells_(std::move(spells)) {}

  Corrected Correct() override {
    Course course{.series = curve_.series, .has_peers = true};
    for (std::size_t place = 0; place < curve_.points.size(); ++place)
      course.dots.push_back(DividedDot(curve_, place, spells_.At(place)));
    return {std::move(course), spells_.weights()};
  }

  Bearing BearingOn(const Contrast& contrast, double /*error*/, const Fit& fit) override {
    const auto dots_of = [&](const Segment& segment) { return fit.dots.subspan(segment.begin, segment.size()); };
    const Spells::Bearing bearing = spells_.Between(dots_of(contrast.before), dots_of(contrast.after), contrast.size);
    return {contrast.size, bearing.pace, bearing.allowance, bearing.ambiguity};
  }

 private:
  const Curve& curve_;
  Spells spells_;
};

class CorrectionByPeers final : public Correction {
 public:
  CorrectionByPeers(const Curve& curve, const Peers* peers) : curve_(curve), peers_(peers) {}

  Corrected Correct() override {
    Course course{.series = curve_.series};
    std::vector<double> divided;
    std::vector<double> alone;
    for (std::size_t place = 0; peers_ != nullptr && place < curve_.points.size(); ++place) {
      const std::optional<double> pace = peers_->PaceAt(curve_.points[place], curve_.series);
      if (!pace) continue;
      course.dots.push_back(DividedDot(curve_, place, *pace));
      divided.push_back(curve_.LogOf(course.dots.back().adjusted));
      alone.push_back(curve_.logs[place]);
    }
    // A few points without peers can be done without.
    if (4 * course.dots.size() < 3 * curve_.points.size()) peers_ = nullptr;
    if (peers_ != nullptr) {
      noise_when_divided_ = NoiseOf(divided);
      course.has_peers = divides_ = NoiseOf(alone) >= kQuieterAlone * noise_when_divided_;
    }
    if (!divides_) {
      course.dots.clear();
      for (std::size_t place = 0; place < curve_.points.size(); ++place)
        course.dots.push_back(DividedDot(curve_, place, 0));
    }
    return {std::move(course)};
  }

  Bearing BearingOn(const Contrast& contrast, double error, const Fit& fit) override {
    if (peers_ == nullptr) return {contrast.size};
    if (levels_of_pace_.empty()) {
      levels_of_pace_ = LevelsOfPace(fit);
      follows_ = SeenToFollow(fit);
    }
    const auto near = PointsRound(contrast, fit);
    double size = contrast.size;
    Peers::Movement movement;
    if (divides_) {
      movement = peers_->Between(near[0], near[1], curve_.series, size, error);
      size += movement.pace;
    } else {
      const double variance = 1 / static_cast<double>(near[0].size()) + 1 / static_cast<double>(near[1].size());
      const double peers_error = noise_when_divided_ * std::sqrt(std::max(contrast.variance, variance));
      const auto between = [&](double own) {
        return peers_->Between(near[0], near[1], curve_.series, own, peers_error);
      };
      movement = between(size - between(0).pace);
      // Peers that are so much noisier count only where they clearly moved.
      if (std::abs(movement.machine) < 2 * peers_error) movement = {.count = movement.count};
    }
    size -= movement.machine;
    const bool stayed_behind = size * movement.machine < 0 && !follows_;
    const double share = stayed_behind ? 1 : movement.count < kFewPeers ? kUnlikeShareOfFew : kUnlikeShare;
    return {size, movement.machine, std::max(share * std::abs(movement.machine), kUnlikePeers * movement.spread)};
  }

 private:
  [[nodiscard]] double PaceAt(std::uint32_t point) const { return peers_->PaceAt(point, curve_.series).value_or(0); }

  [[nodiscard]] std::vector<Segment> LevelsOfPace(const Fit& fit) const {
    std::vector<double> paces;
    paces.reserve(fit.logs.size());
    for (const std::uint32_t point : fit.points.first(fit.logs.size())) paces.push_back(PaceAt(point));
    return Segments(RunningMedian(paces, fit.shortest_level), std::max(NoiseOf(paces), fit.noise), fit.shortest_level);
  }

  // Whether the series has been seen to go up and down with its peers, apart from its own changes. One that has not may
  // be a sleep, which stays as it is when everything else slows down.
  [[nodiscard]] bool SeenToFollow(const Fit& fit) const {
    if (!divides_) return false;
    double paces = 0;
    double products = 0;
    for (const Segment& segment : fit.segments) {
      for (std::size_t place = segment.begin + 1; place < segment.end; ++place) {
        const double pace = PaceAt(fit.points[place]) - PaceAt(fit.points[place - 1]);
        paces += pace * pace;
        products += pace * (fit.logs[place] - fit.logs[place - 1] + pace);
      }
    }
    return paces > 0 && products / paces - 3 * fit.noise / std::sqrt(paces) > 0.5;
  }

  // The points by which to tell what the machine did at a step: those up to the pace's own nearest changes. What it
  // did at another time does not bear on this one.
  [[nodiscard]] std::array<std::span<const std::uint32_t>, 2> PointsRound(const Contrast& contrast,
                                                                          const Fit& fit) const {
    Segment before = contrast.before;
    Segment after = contrast.after;
    for (const Segment& level : levels_of_pace_) {
      if (level.begin + fit.shortest_level <= before.end) before.begin = std::max(before.begin, level.begin);
      if (level.begin >= after.begin + fit.shortest_level) after.end = std::min(after.end, level.begin);
    }
    return {fit.points.subspan(before.begin, before.size()), fit.points.subspan(after.begin, after.size())};
  }

  const Curve& curve_;
  const Peers* peers_;
  bool divides_ = false;
  double noise_when_divided_ = 0;
  // Found at the first contrast, since most curves have none.
  std::vector<Segment> levels_of_pace_;
  bool follows_ = false;
};

}  // namespace

std::unique_ptr<Correction> CorrectionFor(const Curve& curve, const Peers* peers, bool has_spells) {
  if (std::optional<Spells> spells = has_spells ? Spells::Of(curve, *peers) : std::nullopt)
    return std::make_unique<CorrectionBySpells>(curve, std::move(*spells));
  return std::make_unique<CorrectionByPeers>(curve, peers);
}

}  // namespace ludus::trace
