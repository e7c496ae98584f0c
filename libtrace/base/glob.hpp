#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ludus::trace {

// Shell-style: `*` is any text, `?` any character, `[a-z]` and `[!a-z]` sets, and a backslash makes the next character
// plain. A pattern also matches its own text, so that a name such as `operator[]` can be given as it is.
bool GlobMatches(std::string_view pattern, std::string_view text);

bool AnyGlobMatches(const std::vector<std::string>& patterns, std::string_view text);

}  // namespace ludus::trace
