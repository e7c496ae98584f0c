#pragma once

#include "converters/format.hpp"

// Reads and writes Chrome Trace Event JSON. man/ludus-prof-chrome-json.7.md says what its events mean.
//
// A file is mostly one long JSON array, whose elements we call entries. The reader cuts that array into pieces of whole
// entries, so that several threads can parse it. Each piece goes through four stages:
//
//   1. Splitter     Cuts the next piece from the input. Only one thread does this at a time.
//   2. PieceParser  Finds the fields of each entry, on a worker thread. It first tries the Templates that it has learnt
//                   from earlier entries, and then simdjson. A piece that is not valid JSON is repaired and parsed
//                   again.
//   3. Decoder      Turns those fields into events, on the same worker. Their names go into a Trace of the job's own,
//                   so workers need no locks.
//   4. Reader       Moves the events into the caller's Trace, in file order and on the caller's thread.

namespace ludus::trace::chrome_json {

bool Recognises(std::string_view head);
std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options);
std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options);

}  // namespace ludus::trace::chrome_json
