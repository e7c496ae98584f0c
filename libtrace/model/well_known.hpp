#pragma once

#include <string_view>

#include "libtrace/model/trace.hpp"

// The names that the Ludus engine gives its series, which ludus-prof takes as its own convention.

namespace ludus::trace {

// A memory domain's series are "Memory/<domain>.<figure>".
inline constexpr std::string_view kMemoryPrefix = "Memory/";

// Empty if the series is not of a memory domain.
std::string_view MemoryDomainOf(std::string_view series_name);

// A run's metadata: an object whose keys are the codes of the defects in traces that were collected into it.
inline constexpr const char* kCollectedDefectsKey = "ludusProfCollectedDefects";

// Gives a series the unit, behaviour and role that its name implies, if it implies any.
void DescribeByName(Trace& trace, TrackId series);

}  // namespace ludus::trace
