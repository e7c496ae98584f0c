#pragma once

#include <span>
#include <string>
#include <string_view>

#include "libtrace/io/zstd.hpp"

namespace ludus::trace::sgpt {

// Keep one for a whole file: making it costs more than compressing a small record does.
class Compressor {
 public:
  // One zstd frame. Each part starts a block, and so gets entropy tables of its own.
  std::string Compress(std::span<const std::string_view> parts);
  std::string Compress(std::string_view whole) { return Compress(std::span(&whole, 1)); }

 private:
  ZstdEncoding context_;
};

}  // namespace ludus::trace::sgpt
