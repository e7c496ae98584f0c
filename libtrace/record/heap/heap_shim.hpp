#pragma once

#include <optional>
#include <string>

#include "libtrace/io/descriptor.hpp"

namespace ludus::trace {

// The library that `record --heap` preloads, from the build tree or the install that this program is part of.
class HeapShim {
 public:
  // Throws Error.
  HeapShim();

  // LD_PRELOAD=..., with the shim before whatever is there now. It holds for as long as this object does.
  [[nodiscard]] std::string Variable() const;

 private:
  std::string path_;
  Descriptor file_;
};

// Why the loader would preload nothing into this program, if its file tells.
std::optional<std::string> WhyNoPreload(const std::string& program);
// Whether a running process is known not to have it loaded.
bool LacksShim(int pid);

}  // namespace ludus::trace
