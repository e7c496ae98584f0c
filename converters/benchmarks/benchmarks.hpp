#pragma once

#include "converters/format.hpp"

// The JSON results of two benchmark harnesses.

namespace ludus::trace::google_benchmark {

bool Recognises(std::string_view head);
std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options);

}  // namespace ludus::trace::google_benchmark

namespace ludus::trace::hyperfine {

bool Recognises(std::string_view head);
std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options);

}  // namespace ludus::trace::hyperfine
