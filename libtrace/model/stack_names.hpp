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

// The fields of a frame whose code was compiled into its caller.
inline constexpr std::string_view kInlinedFrame = R"("inlined":true)";

// A run's setting: the bytes between two samples of the heap. Unless it is a number, the interval grew with the bytes
// that had been allocated, and was at most that many over kLeastHeapSamples.
inline constexpr const char* kHeapIntervalSetting = "heap_interval";
inline constexpr unsigned kLeastHeapSamples = 1U << 15U;

// A run's setting: samples a second.
inline constexpr const char* kStackFrequencySetting = "stacks_frequency";

}  // namespace ludus::trace
