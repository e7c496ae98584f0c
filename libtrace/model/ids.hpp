#pragma once

#include <cstdint>

#include "libtrace/base/int128.hpp"

namespace ludus::trace {

// Dense indexes into the tables of one Trace. Zero is "none" in each.
enum class StringId : std::uint32_t { kEmpty = 0 };
enum class TrackId : std::uint32_t { kNone = 0 };
enum class StackId : std::uint32_t { kNone = 0 };

template <class Id>
constexpr std::uint32_t Index(Id id) {
  return static_cast<std::uint32_t>(id);
}

}  // namespace ludus::trace
