#pragma once

#include <span>

#include "libtrace/transform/alignment.hpp"

// How the one run of a merge keeps the descriptions of the runs that it was made of.

namespace ludus::trace {

// Everything but the clock, which Align sets.
void DescribeMerge(std::span<const MergePart> parts, Run& merged);

}  // namespace ludus::trace
