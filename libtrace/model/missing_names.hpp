#pragma once

#include <optional>
#include <string_view>

#include "libtrace/model/run.hpp"

namespace ludus::trace {

// What is not measured starts with one of these, and goes on with a module, if that has no names or may have wrong
// ones.
inline constexpr const char* kSomeNamesIn = "some names in ";
inline constexpr const char* kSureNamesIn = "sure names in ";

inline std::optional<std::string_view> ModuleLackingNames(const Unavailable& item) {
  for (const std::string_view start : {kSomeNamesIn, kSureNamesIn}) {
    if (item.name.starts_with(start)) return std::string_view(item.name).substr(start.size());
  }
  return std::nullopt;
}

}  // namespace ludus::trace
