#pragma once

#include <string_view>

namespace ludus::trace {

// Of the spans that `record --hook-frames` puts round presents.
inline constexpr std::string_view kPresentCategory = "hooked-present";
// The setting of a run that had the hooks.
inline constexpr const char* kHookFramesSetting = "hook-frames";
// What such a run lists as not measured if presents did not give its frames.
inline constexpr const char* kFramesAtPresents = "frames at presents";

}  // namespace ludus::trace
