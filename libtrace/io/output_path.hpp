#pragma once

#include <string>

namespace ludus::trace {

// The file that writing to `path` replaces: through a symbolic link, that is the file and not the link.
std::string ResolvedPath(const std::string& path);
std::string FolderOf(const std::string& path);
// What this process calls an output in that file's folder until it is whole, where it must have a name.
std::string PartPathFor(const std::string& resolved_path);

}  // namespace ludus::trace
