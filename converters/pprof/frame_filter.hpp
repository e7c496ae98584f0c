#pragma once

#include <optional>
#include <regex>
#include <string_view>

namespace ludus::trace::pprof {

// A profile's drop_frames and keep_frames: regular expressions for the functions that are hidden with all that they
// call, such as the insides of an allocator.
class FrameFilter {
 public:
  // Throws std::regex_error for an expression that cannot be matched quickly and safely.
  FrameFilter(std::string_view drop, std::string_view keep);

  [[nodiscard]] bool Drops(std::string_view function) const;

 private:
  std::regex drop_;
  std::optional<std::regex> keep_;
};

}  // namespace ludus::trace::pprof
