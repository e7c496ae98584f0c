#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "libtrace/order/frame_boundaries.hpp"

namespace ludus::trace {

// All that is left to know of a span once it has been nested.
struct ClosedSpan {
  std::uint32_t group;
  unsigned flags;
  std::int64_t duration_ns;
  std::int64_t self_ns;
};

// One frame, and all that began in it on any thread.
struct Frame : FrameBounds {
  // What one group of spans did.
  struct Work {
    std::uint32_t group = 0;
    std::uint64_t count = 0;
    std::int64_t total_ns = 0;
    std::int64_t self_ns = 0;
  };

  std::vector<Work> work{};
  // By series: the last reading, or the sum of rises or tallies.
  DenseMap<std::uint64_t, Number> gauges{};

  // For a frame whose work is sorted by group. Null if the group did not run.
  [[nodiscard]] const Work* WorkOf(std::uint32_t group) const;
};

inline constexpr std::size_t kWorstFramesShown = 5;

// Of two that took as long, the earlier.
bool Slower(const Frame& first, const Frame& second);

// Adds up the spans of a frame by group, with no hashing and no branch that depends on whether a group is new.
class WorkAdder {
 public:
  // One row for each group. The result lasts until the next call.
  std::span<const Frame::Work> Sum(std::span<const Frame::Work> earlier, std::span<const ClosedSpan> spans);

 private:
  std::vector<Frame::Work> rows_;
  std::vector<std::uint32_t> places_;  // By group: its row in the last frame that had it.
};

}  // namespace ludus::trace
