#pragma once

#include "converters/format.hpp"

// The profiles of Valgrind's callgrind and cachegrind.

namespace ludus::trace::callgrind {

bool Recognises(std::string_view head);
std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options);

}  // namespace ludus::trace::callgrind
