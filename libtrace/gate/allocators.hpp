#pragma once

#include <vector>

#include "libtrace/gate/functions.hpp"

// Which functions are behind a growth of the heap, in runs that were recorded with --heap=stacks.

namespace ludus::trace {

// The heaviest, from a tree of allocated bytes.
std::vector<Allocator> AllocatorsOf(const CallTree& allocated);

// The functions that allocate more in a run of the head than sampling can explain; most first.
std::vector<FunctionGain> AllocationGains(const Capture& base, const Capture& head);

}  // namespace ludus::trace
