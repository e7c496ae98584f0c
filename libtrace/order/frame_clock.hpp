#pragma once

#include <cstdint>
#include <vector>

#include "libtrace/model/trace.hpp"

namespace ludus::trace {

// Follows the frame events of one run, in time order. It numbers the frames, and says whose frames a track follows.
// Each process counts its own frames from 0, and takes up the number of any frame that has one.
class FrameClock {
 public:
  struct Tick {
    TrackId process;
    std::uint64_t index;  // Of the frame that begins here.
  };
  struct Owner {
    TrackId process{};
    std::int64_t until = INT64_MAX;  // When another process is known to take over.
  };

  explicit FrameClock(const Trace& trace) : trace_(trace) {}

  static bool BeginsFrame(const Event& event) { return event.kind == Kind::kFrameMark || event.kind == Kind::kFrame; }

  Tick Advance(const Event& frame_event) {
    const TrackId process = trace_.ProcessOf(frame_event.track);
    Counter& counter = counters_[Index(process)];
    if (counter.count == 0) {
      counter.since = frame_event.time;
      TrackId& leader = leaders_[Index(trace_.Key(process).origin)];
      if (leader == TrackId::kNone) leader = process;
      if (first_leader_ == TrackId::kNone) first_leader_ = process;
    }
    counter.count = frame_event.id != 0 ? frame_event.id : counter.count + 1;
    return {process, counter.count - 1};
  }

  // Whose frames an event on this track falls in. That is its own process, once it has had a frame. Until then it is
  // the first process with frames from the same input of a merge, or else the first of all.
  [[nodiscard]] Owner OwnerOf(TrackId track, std::int64_t time = INT64_MAX) const {
    Owner owner;
    const auto owns = [&](TrackId process) {
      const Counter* const counter = counters_.Find(Index(process));
      if (counter == nullptr) return false;
      if (counter->since <= time) owner.process = process;
      if (counter->since > time) owner.until = std::min(owner.until, counter->since);
      return counter->since <= time;
    };
    if (first_leader_ == TrackId::kNone || owns(trace_.ProcessOf(track))) return owner;
    const TrackId* const leader = leaders_.Find(Index(trace_.Key(track).origin));
    if (leader == nullptr || !owns(*leader)) owns(first_leader_);
    return owner;
  }

 private:
  struct Counter {
    std::uint64_t count = 0;
    std::int64_t since = 0;
  };

  const Trace& trace_;
  DenseMap<std::uint64_t, Counter> counters_;  // By process.
  DenseMap<std::uint64_t, TrackId> leaders_;   // By origin.
  TrackId first_leader_{};
};

}  // namespace ludus::trace
