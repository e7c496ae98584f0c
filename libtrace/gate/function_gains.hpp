#pragma once

#include <string>
#include <vector>

#include "libtrace/gate/run_metrics.hpp"

// Stack samples are too few to judge by. They say where a regression went, once something else has found it.

namespace ludus::trace {

struct FunctionGain {
  std::string name;
  std::string module;
  // The weight of its own samples in a run, on average.
  double base_weight = 0;
  double head_weight = 0;
  std::vector<std::string> callers{};  // Those under which most of the gain lies, from the nearest out.

  [[nodiscard]] double Gained() const { return head_weight - base_weight; }
};

// What a run keeps of its stack samples: their tree by name, in bounded memory. A path that is too light to keep is
// cut down to CallPaths::kOther and its innermost function, so that no function loses a sample of its own.
CallTree CallsToKeep(const CallTree& samples);

// The sum of the runs' trees.
CallTree CallsOf(const Capture& capture);

// The functions that gained more than chance would give them, most first. Both sides must have samples, taken
// alike. The head's weights are multiplied by `head_scale`.
std::vector<FunctionGain> FunctionGains(const Capture& base, const Capture& head, double head_scale);

}  // namespace ludus::trace
