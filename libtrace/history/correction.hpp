#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "libtrace/history/change.hpp"
#include "libtrace/history/peers.hpp"
#include "libtrace/history/segmentation.hpp"

// Takes the machine's speed out of one curve, and says how much of a change the machine could still explain. All sizes
// here are logarithms.

namespace ludus::trace {

// The corrected values that are no outliers, and the segments that were fitted to them.
struct Fit {
  std::span<const std::size_t> dots;  // Indexes into the course. These two may go on past the last segment.
  std::span<const std::uint32_t> points;
  std::span<const double> logs;
  std::span<const Segment> segments;
  double noise;
  std::size_t shortest_level;
};

// A difference between two stretches of a fit.
struct Contrast {
  Segment before, after;
  double level;     // The fitted logarithm that it starts from.
  double size;      // A difference of logarithms.
  double variance;  // Of that, in variances of one value.
};

class Correction {
 public:
  struct Corrected {
    Course course;
    std::vector<double> weights{};  // Of its dots; empty if they all weigh the same.
  };

  // What the machine means for one contrast.
  struct Bearing {
    double size;                      // The part of the contrast that is not put down to the machine.
    std::optional<double> machine{};  // How far the peers moved.
    double allowance = 0;             // How much of `size` the machine could still explain.
    double ambiguity = 0;             // How far off `size` may be besides, either way.
  };

  virtual ~Correction() = default;

  // Called once, and first.
  virtual Corrected Correct() = 0;
  // `error` is the standard error of the contrast.
  virtual Bearing BearingOn(const Contrast& contrast, double error, const Fit& fit) = 0;
};

// `peers` may be null. With `has_spells`, the curve's own sensitivity to their pace is used, if it can be learned.
std::unique_ptr<Correction> CorrectionFor(const Curve& curve, const Peers* peers, bool has_spells);

}  // namespace ludus::trace
