#pragma once

#include <array>
#include <cstdint>

#include "libtrace/model/tasks.hpp"

namespace ludus::trace {

// Nanoseconds by ThreadState. The sums wrap, so that no input can overflow them.
struct StateTimes {
  std::array<std::uint64_t, kThreadStateNames.size()> ns{};

  [[nodiscard]] std::uint64_t Running() const { return ns[Index(ThreadState::kRunning)]; }
  [[nodiscard]] std::uint64_t Runnable() const { return ns[Index(ThreadState::kRunnable)]; }
  [[nodiscard]] std::uint64_t Blocked() const { return ns[Index(ThreadState::kBlocked)]; }
  [[nodiscard]] std::uint64_t Sum() const { return Running() + Runnable() + Blocked(); }

  // Adds what lies between two readings of a running total.
  void Add(const StateTimes& earlier, const StateTimes& later) {
    for (std::size_t state = 0; state < ns.size(); ++state) ns[state] += later.ns[state] - earlier.ns[state];
  }
};

}  // namespace ludus::trace
