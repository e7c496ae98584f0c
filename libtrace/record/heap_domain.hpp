#pragma once

#include <string_view>

namespace ludus::trace {

// The memory domain of `record --heap`.
inline constexpr std::string_view kHeapDomain = "heap";

}  // namespace ludus::trace
