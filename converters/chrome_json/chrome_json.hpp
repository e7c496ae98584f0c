#pragma once

#include "converters/format.hpp"

// Chrome Trace Event JSON. man/ludus-prof-chrome-json.7.md has the rules; this is how the reader is put together:
//
//   Splitter      One thread at a time follows the document and cuts its lists into pieces, using ListScanner.
//   PieceParser   Any thread checks a piece and finds each entry's fields: by Templates, by simdjson, or after repair.
//   Decoder       The same thread turns those fields into events, in a Trace that is private to its job.
//   Reader        The caller's thread imports the events in file order, and applies what concerns the whole trace.

namespace ludus::trace::chrome_json {

bool Recognises(std::string_view head);
std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options);
std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options);

}  // namespace ludus::trace::chrome_json
