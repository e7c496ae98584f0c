#include "libtrace/history/spells.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "libtrace/history/segmentation.hpp"

namespace ludus::trace {
namespace {

// A spell starts or ends with a jump in the pace of at least this size.
constexpr double kLeastJump = 0.04;
// A step in some of the peers is a jump too, so it takes several to teach anything.
constexpr std::size_t kFewestJumps = 4;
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

}  // namespace

std::optional<Spells> Spells::Of(const Curve& curve, const Peers& peers) {
  std::vector<double> paces;
  std::vector<double> ratios;  // Of the curve's jumps to those of the pace.
  for (std::size_t place = 0; place < curve.points.size(); ++place) {
    const double previous = place > 0 ? paces.back() : 0;
    paces.push_back(peers.PaceAt(curve.points[place], curve.series).value_or(previous));
    const double jump = paces.back() - previous;
    if (place > 0 && std::abs(jump) >= kLeastJump) ratios.push_back((curve.logs[place] - curve.logs[place - 1]) / jump);
  }
  if (ratios.size() < kFewestJumps) return std::nullopt;
  // A step of the curve's own spoils one ratio, which the median passes over.
  return Spells(curve, std::move(paces), std::max(MiddleOf(std::move(ratios)), 0.0));
}

Spells::Spells(const Curve& curve, std::vector<double> paces, double sensitivity)
    : paces_(std::move(paces)), sensitivity_(sensitivity) {
  std::vector<double> corrected = curve.logs;
  for (std::size_t place = 0; place < corrected.size(); ++place) corrected[place] -= At(place);
  weights_ = WeightsFor(paces_, corrected);
}

double Spells::Deepest() const {
  const auto [fastest, slowest] = std::ranges::minmax(paces_);
  return std::max(sensitivity_, 1.0) * (slowest - fastest);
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

double Spells::FastestPace(std::span<const std::size_t> places) const {
  return paces_[std::ranges::min(places, {}, [&](std::size_t place) { return paces_[place]; })];
}

Spells::Bearing Spells::Between(std::span<const std::size_t> before, std::span<const std::size_t> after,
                                double size) const {
  const double pace = MeanPace(after) - MeanPace(before);
  // If even the fastest paces differ, the cause may be no spell. Another machine would move this timing about as much
  // as its peers. A change in the peers' own code would not move it at all.
  const double lasting = (FastestPace(after) - FastestPace(before)) * (size > 0 ? 1 : -1);
  const double miscorrected = std::max({(1 - sensitivity_) * lasting, -sensitivity_ * lasting, 0.0});
  return {pace, kUnlikeShare * sensitivity_ * std::abs(pace) + miscorrected};
}

}  // namespace ludus::trace
