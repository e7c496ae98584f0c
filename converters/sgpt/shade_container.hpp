#pragma once

#include <string>
#include <string_view>

#include "libtrace/io/input.hpp"

// Files that the Shade renderer wrote: the same container, with payloads whose layout is not public.

namespace ludus::trace::sgpt {

// By its first record, whose type is in upper case.
bool IsShadeFile(std::string_view head);

// Reads to the end, and says what can be said of the container without checking anything that is only inferred.
std::string DescribeShadeFile(Input& input);

}  // namespace ludus::trace::sgpt
