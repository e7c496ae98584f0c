#pragma once

#include "converters/format.hpp"

// Folded stacks, which flame graph tools read: a line for each call path, as in "main;walk;hash 42".

namespace ludus::trace::folded {

bool Recognises(std::string_view head);
std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options);
std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options);

}  // namespace ludus::trace::folded
