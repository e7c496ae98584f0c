#pragma once

#include "converters/format.hpp"

// The Profile message of pprof, with a sample for each call path of each thread.

namespace ludus::trace::pprof {

std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options);

}  // namespace ludus::trace::pprof
