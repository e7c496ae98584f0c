#pragma once

#include <set>
#include <string>

// What a file of code says about how it was made.

namespace ludus::trace::stacks {

// Empty if that was stripped, as it is from a distribution's files.
std::set<std::string> CompilersOf(const std::string& path);
// Empty unless the file is the GNU C library.
std::string LibcVersionOf(const std::string& path);

}  // namespace ludus::trace::stacks
