#pragma once

#include <cstdint>

#include "libtrace/io/descriptor.hpp"

// The recorder needs descriptors and address space for each process that it records, so it takes all that it may.

namespace ludus::trace {

void RaiseOwnLimits();
// For a child that is about to become the program, which must get the limits that the recorder was given.
void RestoreLimits();

std::uint64_t DescriptorLimit();
// Whether it may be kept open for as long as some process lives. Half of all descriptors are left for passing needs.
inline bool CanSpare(const Descriptor& file) { return static_cast<std::uint64_t>(file.get()) < DescriptorLimit() / 2; }

}  // namespace ludus::trace
