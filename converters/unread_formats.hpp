#pragma once

#include <string_view>

namespace ludus::trace {

// Throws Error if a file that starts so is of a kind that we know and do not read. The message names the kind, and says
// how to get a file that can be read.
void RefuseUnreadFormat(std::string_view head);

}  // namespace ludus::trace
