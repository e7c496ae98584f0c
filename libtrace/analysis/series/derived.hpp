#pragma once

#include <vector>

#include "libtrace/analysis/summary.hpp"

namespace ludus::trace {

// Ratios such as instructions per cycle, for those whose inputs were measured.
std::vector<DerivedFigure> Derive(const CounterTable& counters, const std::vector<Run>& runs);

}  // namespace ludus::trace
