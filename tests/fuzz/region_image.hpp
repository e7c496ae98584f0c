#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/target/shared/probe_layout.hpp"

// A probe's region is megabytes of zeros. Its image holds only how each part of it begins, with a mark after each.

namespace ludus::fuzz {

inline constexpr std::uint32_t kImageChunks = 4;
inline constexpr std::string_view kEndOfPart = "\n--\n";

inline std::vector<std::span<char>> PartsOf(const probe::Region& region, const probe::Buffer& buffer) {
  const auto between = [](auto* begin, auto* end) {
    return std::span(reinterpret_cast<char*>(begin), reinterpret_cast<char*>(end));
  };
  std::vector<std::span<char>> parts{
      {reinterpret_cast<char*>(&region.header()), probe::kTables.text_offset},  // The definitions too.
      {region.text, probe::kTextBytes},
      between(region.Drops(0), region.Drops(probe::kMostThreads)),
      between(region.Tallies(0), region.Tallies(1)),
      between(buffer.chunks, buffer.chunks + buffer.size)};
  for (std::uint32_t chunk = 0; chunk < buffer.size; ++chunk)
    parts.push_back(
        between(buffer.words + chunk * probe::kChunkWords, buffer.words + (chunk + 1) * probe::kChunkWords));
  return parts;
}

inline std::string ImageOf(const probe::Region& region, const probe::Buffer& buffer) {
  std::string image;
  for (const std::span<char> part : PartsOf(region, buffer)) {
    const std::string_view bytes(part.data(), part.size());
    image.append(bytes.substr(0, bytes.find_last_not_of('\0') + 1)).append(kEndOfPart);
  }
  return image;
}

}  // namespace ludus::fuzz
