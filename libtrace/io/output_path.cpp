#include "libtrace/io/output_path.hpp"

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>

namespace ludus::trace {

std::string ResolvedPath(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

std::string FolderOf(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

std::string PartPathFor(const std::string& resolved_path) {
  return FolderOf(resolved_path) + ".ludus-prof-" + std::to_string(getpid()) + ".part";
}

}  // namespace ludus::trace
