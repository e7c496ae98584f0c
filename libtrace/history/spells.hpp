#pragma once

#include <optional>
#include <span>
#include <vector>

#include "libtrace/history/peers.hpp"

// A shared machine has slow spells, such as while another guest uses the same core. A spell does not slow all code
// alike: it may add 60% to one span and nothing to the next. Dividing by the peers' pace would turn such a spell into
// steps, so each timing's sensitivity to the pace is learned from its own history. All sizes here are logarithms.

namespace ludus::trace {

// What the machine's spells did to one curve. A place is an index into that curve.
class Spells {
 public:
  // How the spells bear on a change from some places to others.
  struct Bearing {
    double pace = 0;       // The change in the peers' pace.
    double allowance = 0;  // How much of the change may be left over from the machine, or may come from the correction.
    double ambiguity =
        0;  // How far off the change may be, either way, if the pace moved for another cause than spells.
  };

  // Nothing if the pace jumped too seldom to learn from.
  static std::optional<Spells> Of(const Curve& curve, const Peers& peers);

  // What the machine added at a place, beyond what it adds at its usual pace.
  [[nodiscard]] double At(std::size_t place) const { return sensitivity_ * paces_[place]; }
  // A place in a deep spell is less certain after its correction, and so has less weight.
  [[nodiscard]] const std::vector<double>& weights() const { return weights_; }
  // `size` is the change after the correction. Neither list of places is empty.
  [[nodiscard]] Bearing Between(std::span<const std::size_t> before, std::span<const std::size_t> after,
                                double size) const;

 private:
  [[nodiscard]] double MeanPace(std::span<const std::size_t> places) const;
  [[nodiscard]] double LastingChange(std::span<const std::size_t> before, std::span<const std::size_t> after) const;

  std::vector<double> paces_;
  double sensitivity_ = 0;
  std::vector<double> weights_;
};

// What a deep spell adds to the most sensitive of the members. Nothing if they have no spells, or only such as slow
// them all alike, which dividing by the pace corrects.
std::optional<double> DepthOfSpells(const std::vector<Curve>& members, const Peers& peers);

}  // namespace ludus::trace
