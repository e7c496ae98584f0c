#include "libtrace/history/spells.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>

#include "libtrace/history/segmentation.hpp"

namespace ludus::trace {
namespace {

// A spell starts or ends with a jump of at least this size.
constexpr double kLeastJump = 0.04;
// A step is a jump too, so it takes this many in each direction to show spells.
constexpr std::size_t kFewestJumps = 2;
// Smaller swings are plain noise.
constexpr double kLeastSwing = 0.08;
// The depths of a spell at which a timing's variance may have doubled.
constexpr std::array kDoublingDepths{0.01, 0.02, 0.04, 0.08, 0.16, 0.32};
// Unequal weights must fit better than equal ones by this much. Otherwise chance would often put all the weight on a
// few captures.
constexpr double kClearlyBetter = 6;

// How badly the weights fit the differences between neighbours: minus twice the logarithm of their likelihood. The
// distribution is Student's, since steps and outliers give it long tails.
double MisfitOf(std::span<const double> weights, std::span<const double> values) {
  constexpr double kFreedom = 4;
  constexpr double kLeastNoise = 1e-6;
  const double noise = std::max(NoiseOf(values, weights), kLeastNoise);
  double misfit = 0;
  for (std::size_t place = 1; place < values.size(); ++place) {
    const double variance = noise * noise * (1 / weights[place - 1] + 1 / weights[place]);
    const double difference = values[place] - values[place - 1];
    misfit += std::log(variance) + (kFreedom + 1) * std::log1p(difference * difference / variance / kFreedom);
  }
  return misfit;
}

std::vector<double> WeightsFor(std::span<const double> paces, std::span<const double> values) {
  const double fastest = std::ranges::min(paces);
  std::vector<double> best(values.size(), 1);
  double least = MisfitOf(best, values) - kClearlyBetter;
  std::vector<double> weights(values.size());
  for (const double doubling : kDoublingDepths) {
    std::ranges::transform(paces, weights.begin(), [&](double pace) {
      const double depth = (pace - fastest) / doubling;
      return 1 / (1 + depth * depth);
    });
    if (const double misfit = MisfitOf(weights, values); misfit < least) {
      least = misfit;
      best = weights;
    }
  }
  return best;
}

// A point at which no peer was measured keeps the pace of the one before.
std::vector<double> PacesOf(const Curve& curve, const Peers& peers) {
  std::vector<double> paces;
  paces.reserve(curve.points.size());
  for (const std::uint32_t point : curve.points)
    paces.push_back(peers.PaceAt(point, curve.series).value_or(paces.empty() ? 0 : paces.back()));
  return paces;
}

// What the pace and one curve did from one point to the next.
struct Move {
  double pace;
  double own;
};

std::vector<Move> MovesOf(const Curve& curve, std::span<const double> paces) {
  std::vector<Move> moves;
  for (std::size_t place = 1; place < paces.size(); ++place)
    moves.push_back({paces[place] - paces[place - 1], curve.logs[place] - curve.logs[place - 1]});
  return moves;
}

// How far some changes go both up and down; zero if they seldom do. It is the upper quartile of the jumps among them,
// and never the largest: one bad night is not what spells are like.
double SwingOf(const std::vector<double>& changes) {
  double swing = HUGE_VAL;
  for (const double direction : {1, -1}) {
    std::vector<double> sizes;
    for (const double change : changes) {
      if (direction * change >= kLeastJump) sizes.push_back(direction * change);
    }
    if (sizes.size() < kFewestJumps) return 0;
    std::ranges::sort(sizes, std::greater());
    swing = std::min(swing, sizes[std::max(sizes.size() / 4, kFewestJumps - 1)]);
  }
  return swing;
}

}  // namespace

std::optional<double> DepthOfSpells(const std::vector<Curve>& members, const Peers& peers) {
  std::vector<double> swings;
  bool unlike = false;
  for (const Curve& curve : members) {
    std::vector<double> own;
    std::vector<double> beyond_pace;
    for (const Move& move : MovesOf(curve, PacesOf(curve, peers))) {
      own.push_back(move.own);
      beyond_pace.push_back(move.own - move.pace);
    }
    swings.push_back(SwingOf(own));
    unlike |= SwingOf(beyond_pace) >= kLeastSwing;
  }
  std::ranges::sort(swings, std::greater());
  // It takes two timings, since the code of one may have been slowed and mended several times.
  return unlike && swings.at(1) >= kLeastSwing ? std::optional(swings[0]) : std::nullopt;
}

std::optional<Spells> Spells::Of(const Curve& curve, const Peers& peers) {
  Spells spells;
  spells.paces_ = PacesOf(curve, peers);
  std::vector<double> ratios;
  for (const Move& move : MovesOf(curve, spells.paces_)) {
    if (std::abs(move.pace) >= kLeastJump) ratios.push_back(move.own / move.pace);
  }
  if (ratios.size() < 2 * kFewestJumps) return std::nullopt;
  // A step of the curve's own spoils one ratio, which the median passes over.
  spells.sensitivity_ = std::max(MiddleOf(std::move(ratios)), 0.0);
  std::vector<double> corrected = curve.logs;
  for (std::size_t place = 0; place < corrected.size(); ++place) corrected[place] -= spells.At(place);
  spells.weights_ = WeightsFor(spells.paces_, corrected);
  return spells;
}

double Spells::MeanPace(std::span<const std::size_t> places) const {
  double sum = 0;
  double weight = 0;
  for (const std::size_t place : places) {
    sum += weights_[place] * paces_[place];
    weight += weights_[place];
  }
  return sum / weight;
}

// How far the fastest pace moved. A lasting change between the two sides shows however many places are looked at, and
// one further away does not show in the nearest few. So the least movement counts.
double Spells::LastingChange(std::span<const std::size_t> before, std::span<const std::size_t> after) const {
  constexpr std::size_t kNearest = 5;
  const auto fastest = [&](std::span<const std::size_t> places) {
    return paces_[std::ranges::min(places, {}, [&](std::size_t place) { return paces_[place]; })];
  };
  double least = fastest(after) - fastest(before);
  for (std::size_t count = kNearest; count < std::max(before.size(), after.size()); count *= 2) {
    const double change =
        fastest(after.first(std::min(count, after.size()))) - fastest(before.last(std::min(count, before.size())));
    if (std::abs(change) < std::abs(least)) least = change;
  }
  return least;
}

Spells::Bearing Spells::Between(std::span<const std::size_t> before, std::span<const std::size_t> after,
                                double size) const {
  const double pace = MeanPace(after) - MeanPace(before);
  // A lasting change of pace may be no spell. Another machine would move this timing about as much as its peers, and a
  // change in the peers' own code would not move it at all. These are the errors that the correction would then leave.
  const double lasting = LastingChange(before, after) * (size > 0 ? 1 : -1);
  const double of_machine = (1 - sensitivity_) * lasting;
  const double of_peers = -sensitivity_ * lasting;
  return {pace, kUnlikeShare * sensitivity_ * std::abs(pace) + std::max({of_machine, of_peers, 0.0}),
          std::max(std::abs(of_machine), std::abs(of_peers))};
}

}  // namespace ludus::trace
