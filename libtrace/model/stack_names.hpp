#pragma once

#include <string_view>

// The names by which a recording tells what is amiss with its stack samples.

namespace ludus::trace {

// The outermost frame of a stack that is not whole.
inline constexpr std::string_view kStackCutShort = "[stack cut short]";
inline constexpr std::string_view kCallerUnknown = "[caller unknown]";
inline constexpr std::string_view kTooManyStacks = "[too many stacks]";

// The name of every loss of samples begins with this.
inline constexpr std::string_view kLostSamples = "stack samples";

// A run's setting: samples a second.
inline constexpr const char* kStackFrequencySetting = "stacks_frequency";

}  // namespace ludus::trace
