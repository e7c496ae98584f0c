#pragma once

namespace ludus::trace {

// A shell gives a program that a signal ended this plus the signal's number as its status.
inline constexpr int kSignalStatusBase = 128;
// The recorder's own failure, as env and timeout tell theirs from their program's.
inline constexpr int kRecorderFailedStatus = 125;

}  // namespace ludus::trace
