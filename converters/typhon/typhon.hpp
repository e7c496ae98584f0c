#pragma once

#include "converters/format.hpp"

// Reads and writes the captures of Typhon, a database engine, in versions 11 and 12. man/typhon-trace.5.md says what
// their records become.
//
// The same blocks of records come from a file (file_reader) or from the engine's live stream (stream_decoder, live).
// Both give them to the decoder, which turns them into events.

namespace ludus::trace::typhon {

// A .typhon-trace file, or a saved live stream.
bool Recognises(std::string_view head);
std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options);
// Writes ticks and gauge snapshots.
std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options);

}  // namespace ludus::trace::typhon
