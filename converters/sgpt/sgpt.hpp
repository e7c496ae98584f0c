#pragma once

#include "converters/format.hpp"

// Reads and writes .sgpt, our own capture format. man/sgpt.5.md specifies it byte by byte. Its layers, from the
// outside:
//
//   container        the file's header, and the checksummed records that follow it
//   record_scanner   finds the undamaged records in an input
//   columns          the events of one record, stored column by column
//   tables           the names, tracks and stacks that those events use
//   measure_columns  the numbers that were measured for those events
//
// Each record has its own tables. So records can be decoded in parallel, and a damaged one costs only its own events.

namespace ludus::trace::sgpt {

bool Recognises(std::string_view head);
// Throws Unverified for a file that Shade wrote.
std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options);
std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options);

}  // namespace ludus::trace::sgpt
