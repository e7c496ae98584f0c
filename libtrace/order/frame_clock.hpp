#pragma once

#include <cstdint>
#include <vector>

#include "libtrace/model/trace.hpp"

namespace ludus::trace {

// Follows the frames of one run through its frame events, in time order. Each process counts its own from 0, and
// takes up the number of any frame that has one.
class FrameClock {
 public:
  struct Tick {
    TrackId process;
    std::uint64_t index;  // Of the frame that begins here.
  };

  explicit FrameClock(const Trace& trace) : trace_(trace) {}

  static bool BeginsFrame(const Event& event) { return event.kind == Kind::kFrameMark || event.kind == Kind::kFrame; }

  Tick Advance(const Event& frame_event) {
    const TrackId process = trace_.ProcessOf(frame_event.track);
    std::uint64_t& count = counts_[Index(process)];
    if (count == 0) {
      TrackId& leader = leaders_[Index(trace_.Key(process).origin)];
      if (leader == TrackId::kNone) leader = process;
      if (first_leader_ == TrackId::kNone) first_leader_ = process;
      owners_.clear();
    }
    count = frame_event.id != 0 ? frame_event.id : count + 1;
    return {process, count - 1};
  }

  // Whose frames an event on this track falls in: its own process's, else those of the first process from the same
  // input that had any, else those of the first of all.
  [[gnu::always_inline]] TrackId OwnerOf(TrackId track) {
    if (first_leader_ == TrackId::kNone) return first_leader_;
    TrackId& owner = GrowTo(owners_, Index(track));
    return owner != TrackId::kNone ? owner : owner = FindOwner(track);
  }

 private:
  [[nodiscard, gnu::noinline]] TrackId FindOwner(TrackId track) const {
    const TrackId process = trace_.ProcessOf(track);
    const TrackId* leader = leaders_.Find(Index(trace_.Key(track).origin));
    return counts_.Find(Index(process)) != nullptr ? process : leader != nullptr ? *leader : first_leader_;
  }

  const Trace& trace_;
  DenseMap<std::uint64_t, std::uint64_t> counts_;
  DenseMap<std::uint64_t, TrackId> leaders_;
  TrackId first_leader_{};
  std::vector<TrackId> owners_;
};

}  // namespace ludus::trace
