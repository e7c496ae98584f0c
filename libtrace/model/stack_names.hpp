#pragma once

#include <string_view>

// The names by which a recording tells what is amiss with its stack samples.

namespace ludus::trace {

// The outermost frame of a stack that is not whole.
inline constexpr std::string_view kStackCutShort = "[stack cut short]";
inline constexpr std::string_view kCallerUnknown = "[caller unknown]";
inline constexpr std::string_view kTooManyStacks = "[too many stacks]";

// The two names that a loss of samples can have. Captures store them, so they never change.
inline constexpr std::string_view kLostSamples = "stack samples";
inline constexpr std::string_view kThrottledSamples = "stack samples, in stretches that the kernel throttled";

inline bool IsLossOfSamples(std::string_view name) { return name == kLostSamples || name == kThrottledSamples; }

// A run's setting: samples a second.
inline constexpr const char* kStackFrequencySetting = "stacks_frequency";

}  // namespace ludus::trace
