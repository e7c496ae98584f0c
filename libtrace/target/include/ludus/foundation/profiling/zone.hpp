#pragma once

#include <string_view>

#include "ludus/foundation/profiling/clock.hpp"

namespace ludus::foundation::profiling {
inline namespace LUDUS_PROBE_ABI {

using ::ludus::profiling::HashZoneName;

struct ProfileCategory : ::ludus::profiling::ProfileCategory {
  constexpr ProfileCategory(std::string_view name) noexcept : ProfileCategory(HashZoneName(name), name) {}
  constexpr ProfileCategory(uint32 id, std::string_view name) noexcept
      : ::ludus::profiling::ProfileCategory{id, name} {}
};
inline constexpr ProfileCategory PROFILE_CATEGORY_NONE{0U, std::string_view{}};

// Unlike the probe's own, its SiteId is a constant, and its place in the source is by default where it is made.
struct ZoneDescriptor {
  std::string_view Name{};
  ProfileCategory Category = PROFILE_CATEGORY_NONE;
  std::string_view File = __builtin_FILE();
  uint32 Line = __builtin_LINE();
  uint32 SiteId = HashZoneName(Name);
  uint32 CategoryId = Category.Id;
};

}  // namespace LUDUS_PROBE_ABI
}  // namespace ludus::foundation::profiling

#define LUDUS_PROFILE_CATEGORY(symbol, name) \
  inline constexpr auto symbol = ::ludus::foundation::profiling::ProfileCategory(name)
