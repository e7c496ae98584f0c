#pragma once

#include <cstdint>
#include <ctime>

namespace work {

// By the thread's own clock, so that a busy machine changes no share.
[[gnu::always_inline]] inline void Burn(std::int64_t microseconds) {
  timespec start{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
  for (timespec now = start;
       (now.tv_sec - start.tv_sec) * 1'000'000 + (now.tv_nsec - start.tv_nsec) / 1000 < microseconds;
       clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now)) {
    for (int step = 0; step < 300'000; ++step) asm volatile("");
  }
}

}  // namespace work
