#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "libtrace/order/frame_clock.hpp"

namespace ludus::trace {

// Where one frame lies.
struct FrameBounds {
  std::uint64_t sequence = 0;  // Among all frames of the trace, by start.
  std::uint32_t run = 0;
  TrackId process{};
  StringId origin{};  // In a merge, the input whose frame it is.
  std::uint64_t index = 0;
  std::int64_t begin = 0;
  std::optional<std::int64_t> duration;  // A GPU frame without timestamps has none.
  bool whole = false;                    // False of what follows the last mark of a run, which is no frame.
  TrackId thread{};                      // That marked it. None for a GPU frame, or one of a whole process.
};

// A table of the recent frames of a run, in which an event finds the frame that it begins in. Frame events must come in
// time order, but spans only in Order::kPerTrack.
//
// Each frame has a slot. Once Settle has been told that nothing more can begin in a frame, the frame is over, and its
// slot is used again.
class FrameBoundaries {
 public:
  using Slot = std::uint32_t;
  static constexpr Slot kNoFrame = 0;

  explicit FrameBoundaries(
      const Trace& trace, std::function<void(Slot)> on_over = [](Slot) {})
      : trace_(trace), on_over_(std::move(on_over)) {}

  void BeginRun(std::uint32_t run);
  Slot Add(const Event& frame_event);
  // No span that is still to come begins before this time.
  void Settle(std::int64_t earliest_to_come);
  void EndRun();

  [[gnu::always_inline]] Slot OfSpan(const Event& span) {
    Answer& known = GrowTo(answers_, Index(span.track));
    if (span.time >= known.until) [[unlikely]] {
      Refresh(known, span);
    }
    return known.slot;
  }
  // These three are for events that come in time order with the frames. GPU frames may overlap, so a pass joins the
  // frame that it names if that is still running.
  Slot OfPass(const Event& pass, std::optional<std::uint64_t> frame_index);
  [[nodiscard]] Slot LatestOn(TrackId track) const;
  [[nodiscard]] TrackId OwnerOf(TrackId track) const { return clock_->OwnerOf(track).process; }

  [[nodiscard]] const FrameBounds& operator[](Slot slot) const { return slots_[slot].bounds; }
  [[nodiscard]] std::optional<std::uint64_t> IndexOf(Slot slot) const {
    return slot == kNoFrame ? std::nullopt : std::optional(slots_[slot].bounds.index);
  }

 private:
  struct Entry {
    FrameBounds bounds;
    std::int64_t last_moment = INT64_MAX;
    bool of_gpu = false;
  };
  struct Boundary {
    std::int64_t time;
    Slot slot;
  };
  // The frame of a track's latest span. It holds for later spans up to a time, unless a frame is added.
  struct Answer {
    Slot slot = kNoFrame;
    std::int64_t until = INT64_MIN;
  };

  void Refresh(Answer& answer, const Event& span);
  [[nodiscard]] Answer LookUp(TrackId track, std::int64_t time) const;
  void Supersede(Slot previous, std::int64_t time);

  const Trace& trace_;
  std::function<void(Slot)> on_over_;
  std::optional<FrameClock> clock_;
  std::uint32_t run_ = 0;
  std::uint64_t sequence_ = 0;
  std::int64_t settled_ = INT64_MIN;
  std::vector<Entry> slots_ = std::vector<Entry>(1);
  std::vector<Slot> free_;
  DenseMap<std::uint64_t, std::vector<Boundary>> beginnings_;  // By process.
  std::deque<Boundary> endings_;                               // Of frames that have ended, and are not yet over.
  std::vector<Slot> overtaken_;    // GPU frames that were still running when the next began.
  std::vector<Answer> answers_;    // By track.
  std::vector<TrackId> answered_;  // Since the last frame was added.
};

}  // namespace ludus::trace
