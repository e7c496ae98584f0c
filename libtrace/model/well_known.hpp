#pragma once

#include <string_view>

#include "libtrace/model/trace.hpp"

// The names that the Ludus engine gives its series, which ludus-prof takes as its own convention.

namespace ludus::trace {

// A memory domain's series are "Memory/<domain>.<figure>".
inline constexpr std::string_view kMemoryPrefix = "Memory/";

// Empty if the series is not of a memory domain.
std::string_view MemoryDomainOf(std::string_view series_name);

// The figure that says whether a domain's other figures hold: 0 valid, 1 saturated, 2 accounting error.
inline constexpr std::string_view kValidityFigure = "Validity";
bool IsValiditySeries(std::string_view series_name);

// The memory domain of `record --heap`.
inline constexpr std::string_view kHeapDomain = "heap";

// Gives a series the unit, behaviour and role that its name implies, if it implies any.
void DescribeByName(Trace& trace, TrackId series);

}  // namespace ludus::trace
