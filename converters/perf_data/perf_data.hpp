#pragma once

#include "converters/format.hpp"

// What Linux's `perf record` writes, to a file or to a pipe.

namespace ludus::trace::perf_data {

bool Recognises(std::string_view head);
std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options);

}  // namespace ludus::trace::perf_data
