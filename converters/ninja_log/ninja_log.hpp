#pragma once

#include "converters/format.hpp"

// The .ninja_log of a build folder: when each step of the build began and ended.

namespace ludus::trace::ninja_log {

bool Recognises(std::string_view head);
std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options);

}  // namespace ludus::trace::ninja_log
