#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libtrace/io/descriptor.hpp"

namespace ludus::trace {

// The library that `record --heap` preloads, from the build tree or the install that this program is part of.
class HeapShim {
 public:
  // Throws Error.
  HeapShim();

  // NAME=VALUE, with the shim before whatever is preloaded now. They hold for as long as this object does.
  [[nodiscard]] std::vector<std::string> Variables() const;

 private:
  std::string path_;
  Descriptor file_;
};

// Why the loader would preload nothing into this program, if its file tells.
std::optional<std::string> WhyNoPreload(const std::string& program);
// Whether a running process is known not to have it loaded.
bool LacksShim(int pid);

}  // namespace ludus::trace
