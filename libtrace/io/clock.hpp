#pragma once

#include <cstdint>
#include <ctime>
#include <string>

namespace ludus::trace {

inline std::int64_t ClockNs(clockid_t clock = CLOCK_MONOTONIC) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

// Names CLOCK_MONOTONIC of this boot.
std::string MonotonicClockName();

}  // namespace ludus::trace
