#pragma once

#include "converters/format.hpp"

// The Profile message of pprof. It is written with a sample for each call path of each thread.

namespace ludus::trace::pprof {

bool Recognises(std::string_view head);
std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options);
std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options);

}  // namespace ludus::trace::pprof
