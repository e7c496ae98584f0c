#pragma once

#include "converters/format.hpp"

// A flat table as RFC 4180 has it, but with lines that end in LF.

namespace ludus::trace::csv {

std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options);

}  // namespace ludus::trace::csv
