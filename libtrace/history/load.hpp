#pragma once

#include <vector>

#include "libtrace/history/change.hpp"

namespace ludus::trace {

// Other work adds less than this share to a program's time, beyond what it adds to all spans alike.
inline constexpr double kMostOfLoad = 0.05;

// What the captures themselves show of the machine's other work. It does not slow all spans alike, so the peers cannot
// stand for it: a long span is preempted, and one that waits for memory finds its caches cold.
class MachineLoad {
 public:
  explicit MachineLoad(const History& history);

  // Whether waiting for a CPU can account for a change in a wall time.
  [[nodiscard]] bool MayHavePreempted(const Change& change) const;
  // Whether the slower side of a small change was the busier, and captures under like load do not bear the change out.
  [[nodiscard]] bool MayHaveCaused(const Change& change) const;

 private:
  struct Sample {
    double crowding;
    double value;
  };

  // Of the level on which the metric is higher, or of the other.
  [[nodiscard]] std::vector<Sample> SamplesOf(const Change& change, bool higher) const;
  static double MeanCrowding(const std::vector<Sample>& samples);

  // For each point, how much longer it took than with the CPUs to itself, as a logarithm. NaN if that is not known.
  std::vector<double> crowdings_;
};

}  // namespace ludus::trace
