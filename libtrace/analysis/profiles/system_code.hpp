#pragma once

#include <string_view>

#include "libtrace/model/trace.hpp"

// Telling a program's own code from that of the system and the language's runtime.

namespace ludus::trace {

bool IsSystemFile(std::string_view file);
bool IsSystemCode(std::string_view function, std::string_view module, std::string_view file);

// The innermost function of a stack that is not the system's; or if there is none, the innermost of all. A thread
// always blocks inside the C library, and often allocates inside the standard one.
StringId OwnerOf(StackId innermost, const Trace& trace);

}  // namespace ludus::trace
