#include "libtrace/io/folder.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"

namespace ludus::trace {

std::vector<std::string> FilesOf(const std::string& path) {
  std::error_code error;
  if (path == "-" || !std::filesystem::is_directory(path, error)) return {path};
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(path, error)) {
    // A recording that replaces another leaves it as NAME.old.
    const std::string name = entry.path().filename();
    if (!name.starts_with('.') && !name.ends_with(".old") && !entry.is_directory() && !entry.is_other())
      files.push_back(entry.path());
  }
  if (error) throw SystemError("cannot read " + path, error.value());
  if (files.empty()) throw Error(fmt::format("{}: the folder holds no traces", path));
  std::sort(files.begin(), files.end(), [](const std::string& first, const std::string& second) {
    return strverscmp(first.c_str(), second.c_str()) < 0;
  });
  return files;
}

}  // namespace ludus::trace
