#pragma once

#include "converters/format.hpp"

// Chrome Trace Event JSON. man/ludus-prof-formats.7.md has the rules; this is how the reader is put together:
//
//   splitter     one thread at a time: follows the document and cuts its event lists into pieces (list_scanner)
//   piece_parser any thread: checks the tokens that simdjson indexes and finds each event's fields, or calls
//   json/repair decoder      any thread: fields become events, in a Trace private to the job reader       in file
//   order: imports those, and applies what speaks of the whole trace

namespace ludus::trace::chrome_json {

bool Recognises(std::string_view head);
std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options);
std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options);

}  // namespace ludus::trace::chrome_json
