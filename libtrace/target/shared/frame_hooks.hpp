#pragma once

// What the hooks of `record --hook-frames` and the recorder agree on.

namespace ludus::frames {

// Holds the path of the probe that the hooks are to load.
inline constexpr const char* kProbeVariable = "LUDUS_FRAMES_PROBE";

// Of the span of each present.
inline constexpr const char* kCategory = "hooked-present";
// An instant, recorded once in a process that presents to several windows in turn.
inline constexpr const char* kSeveralWindows = "presents to several windows";

}  // namespace ludus::frames
