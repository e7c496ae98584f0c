#pragma once

#include "converters/format.hpp"

// Folded stacks, which flame graph tools read: a line for each call path, as in "main;walk;hash 42".

namespace ludus::trace::folded {

std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options);

}  // namespace ludus::trace::folded
