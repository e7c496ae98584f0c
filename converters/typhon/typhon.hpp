#pragma once

#include "converters/format.hpp"

// The Typhon engine's captures, versions 11 and 12. man/typhon-trace.5.md says what they become.

namespace ludus::trace::typhon {

// A .typhon-trace file, or a saved live stream.
bool Recognises(std::string_view head);
std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options);
// Writes ticks and gauge snapshots.
std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options);

}  // namespace ludus::trace::typhon
