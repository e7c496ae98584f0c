#pragma once

#include <memory>

#include "libtrace/record/process/meter.hpp"
#include "libtrace/record/stacks/stack_options.hpp"

namespace ludus::trace {

// Samples the call stacks of a process and its descendants, from now if it is running and else from its next exec. Null
// if that was not asked for, or is refused.
std::unique_ptr<Meter> MakeStackMeter(const Subject& subject, const StackOptions& options, bool running);

}  // namespace ludus::trace
