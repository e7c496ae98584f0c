#pragma once

#include <string>
#include <vector>

#include "libtrace/analysis/summary.hpp"

namespace ludus::trace {

// What was run, how it ended, and what it cost; for repeated runs, the median and the range.
std::vector<std::string> RunLines(const Summary& summary);

// One line for each reason, naming all that it applies to.
std::vector<std::string> UnavailableLines(const std::vector<Unavailable>& unavailable);

}  // namespace ludus::trace
