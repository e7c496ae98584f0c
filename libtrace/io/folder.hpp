#pragma once

#include <string>
#include <vector>

namespace ludus::trace {

// The path itself, or the traces in a folder in name order. Throws Error if there are none.
std::vector<std::string> FilesOf(const std::string& path);

}  // namespace ludus::trace
