#pragma once

#include <string_view>

namespace ludus::trace {

// A series of the runs of `diff --run`: how long the program was blocked in sleeps, locks and I/O. Waiting for a CPU is
// not in it.
inline constexpr std::string_view kProcessWait = "process.wait";

}  // namespace ludus::trace
