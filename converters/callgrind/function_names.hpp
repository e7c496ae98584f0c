#pragma once

#include <string_view>

namespace ludus::trace::callgrind {

// A function's name as a recorded stack has it: without its return type, parameters, version or clone suffix, and
// without the depth of recursion or the callers that callgrind appends.
std::string_view PlainName(std::string_view name);

}  // namespace ludus::trace::callgrind
