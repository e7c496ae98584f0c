#pragma once

#include <optional>

#include "libtrace/analysis/summary.hpp"

namespace ludus::trace {

// The allocation domains among the series, and what their producer says that they do not cover.
std::optional<MemoryFigures> MemoryDomains(const CounterTable& counters, const Trace& trace);

}  // namespace ludus::trace
