#pragma once

#include <string_view>

namespace ludus::trace {

// Of the spans that `record --hook-frames` puts round presents.
inline constexpr std::string_view kPresentCategory = "hooked-present";

}  // namespace ludus::trace
