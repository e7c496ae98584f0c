#pragma once

#include "converters/format.hpp"

// A flat table as one JSON object on each line.

namespace ludus::trace::ndjson {

std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options);

}  // namespace ludus::trace::ndjson
