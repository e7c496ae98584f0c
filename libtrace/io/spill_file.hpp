#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "libtrace/io/descriptor.hpp"

namespace ludus::trace {

// Append-only scratch space. It stays in memory while small, and then moves to a temporary file that has no name, so
// nothing is left behind however the process ends.
class SpillFile {
 public:
  void Append(std::string_view bytes);
  void ReadAt(std::uint64_t offset, char* into, std::size_t size) const;
  [[nodiscard]] std::uint64_t size() const { return on_disk_ + tail_.size(); }

 private:
  Descriptor file_;
  std::uint64_t on_disk_ = 0;
  std::string tail_;
};

}  // namespace ludus::trace
