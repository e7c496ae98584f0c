#pragma once

#include <string>

#include "libtrace/analysis/running_stats.hpp"
#include "libtrace/report/report.hpp"

namespace ludus::trace {

// At most `top` blocks and `top` tallies.
std::string RenderStats(const Stats& stats, std::size_t top, const ReportStyle& style);

}  // namespace ludus::trace
