#pragma once

#include "converters/format.hpp"

// The native format. man/sgpt.5.md specifies it.

namespace ludus::trace::sgpt {

bool Recognises(std::string_view head);
// Throws Unverified for a file that Shade wrote.
std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options);
std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options);

}  // namespace ludus::trace::sgpt
