#pragma once

#include <string>
#include <vector>

#include "libtrace/gate/metric_table.hpp"

namespace ludus::trace {

// Marks the metrics that unlike machines, unlike settings or damage make incomparable, and returns a warning for each
// cause. Throws Error if a run crashed.
std::vector<std::string> RaiseDoubts(MetricTable& table, const Capture& base, const Capture& head);

// Whether every run's stacks were sampled in one way, so that a function's samples can be set side by side.
bool SampledAlike(const Capture& base, const Capture& head);

}  // namespace ludus::trace
