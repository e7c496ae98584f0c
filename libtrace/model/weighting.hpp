#pragma once

#include <string>

namespace ludus::trace {

// What the weights in a tree of stack samples stand for. By default they count samples of a running thread.
struct Weighting {
  std::string type = "cpu";
  std::string unit = "count";
  // The sum of the weights' squares over their sum. Chance moves a total as if it were made of samples of this weight.
  double typical = 1;

  bool operator==(const Weighting&) const = default;
  [[nodiscard]] bool CountsSamples() const { return *this == Weighting{}; }
  [[nodiscard]] bool IsLike(const Weighting& other) const { return type == other.type && unit == other.unit; }
};

}  // namespace ludus::trace
