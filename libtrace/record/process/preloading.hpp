#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/io/descriptor.hpp"

namespace ludus::trace {

// A library that goes into the recorded program, from the build tree or the install that this program is part of.
class PreloadedLibrary {
 public:
  // `companions` are files that it needs, by their paths from its folder. Throws Error, with "cannot `purpose`".
  PreloadedLibrary(std::string name, std::string_view purpose, const std::vector<std::string>& companions = {});

  // These paths have no character that a list of paths cannot hold. They are good for as long as this object lives.
  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] std::string Path() const { return folder_ + "/" + name_; }

  // Whether a running process is known not to have it loaded.
  [[nodiscard]] bool IsMissingFrom(int pid) const;

 private:
  std::string name_;
  std::string folder_;
  Descriptor open_folder_;
};

// NAME=VALUE, to preload these paths before whatever is preloaded now.
std::vector<std::string> PreloadVariables(const std::vector<std::string>& paths);

// Why the loader would preload nothing into this program, if its file tells.
std::optional<std::string> WhyNoPreload(const std::string& program);

inline constexpr const char* kLostPreload = "it was started without our LD_PRELOAD; pass that variable on to it";

}  // namespace ludus::trace
