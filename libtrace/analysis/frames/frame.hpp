#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "libtrace/analysis/tasks/state_times.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/order/frame_boundaries.hpp"

namespace ludus::trace {

// All that is left to know of a span once it has been nested.
struct ClosedSpan {
  // The flags that totals depend on. The track lies above them, which keeps a span to 24 bytes.
  static constexpr unsigned kFlagBits = 3;
  static_assert((kClipped | kNoDuration) >> kFlagBits == 0 && kTrackLimit.most < UINT32_MAX >> kFlagBits);

  std::uint32_t group;
  unsigned track_and_flags;
  std::int64_t duration_ns;
  std::int64_t self_ns;

  static unsigned TrackAndFlags(const Event& span) {
    return Index(span.track) << kFlagBits | (span.flags & (kClipped | kNoDuration));
  }
  [[nodiscard]] TrackId Track() const { return TrackId{track_and_flags >> kFlagBits}; }
  [[nodiscard]] bool Has(unsigned flags) const { return (track_and_flags & flags) != 0; }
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

  // Where a group's spans ran.
  struct Placement {
    std::uint64_t own_thread_ns = 0;  // Self time.
    std::int64_t longest_elsewhere_ns = 0;
    TrackId elsewhere{};  // The track of that span.
  };

  std::optional<StateTimes> states{};  // Of its own thread.
  std::vector<Work> work{};
  std::vector<Placement> placements{};  // One for each row of `work`, but only in the worst frames.
  // The weight of the stack samples on its own thread, by their type and innermost function.
  DenseMap<std::array<std::uint32_t, 2>, Int128> samples{};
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
  // Makes the rows of the last sum the frame's work, and adds those spans to its placements.
  void Store(std::span<const Frame::Work> sum, std::span<const ClosedSpan> spans, Frame& frame) const;

 private:
  std::vector<Frame::Work> rows_;
  std::vector<std::uint32_t> places_;  // By group: its row in the last frame that had it.
};

}  // namespace ludus::trace
