#pragma once

#include <vector>

#include "libtrace/gate/functions.hpp"

// Which functions are behind a growth of the heap, in runs that were recorded with --heap=stacks.

namespace ludus::trace {

// The heaviest, from the trees of those two types of sample. What the system's libraries allocate counts for its owner.
std::vector<Allocator> AllocatorsOf(const CallTree& allocated, const CallTree& at_peak);

// The functions that have more of these bytes in a run of the head than sampling can explain; most first.
std::vector<FunctionGain> AllocationGains(const Capture& base, const Capture& head, std::int64_t Allocator::*counted);

}  // namespace ludus::trace
