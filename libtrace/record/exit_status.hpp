#pragma once

namespace ludus::trace {

// A shell gives a program that a signal ended this plus the signal's number as its status.
inline constexpr int kSignalStatusBase = 128;

}  // namespace ludus::trace
