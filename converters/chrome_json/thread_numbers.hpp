#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "libtrace/model/trace.hpp"

namespace ludus::trace::chrome_json {

// Gives tracks the pids and tids that viewers can take: from 1 to 2^31 - 1, with each tid used once in a file. A track
// keeps its own number where it can. Any other gets a fresh one, and its old number as a name.
class ThreadNumbers {
 public:
  // A thread of the output.
  struct Lane {
    std::string ids;                 // ,"pid":1,"tid":2
    std::vector<std::int64_t> ends;  // Of its open spans.
    Lane* overflow = nullptr;        // For spans that do not nest here.
  };

  explicit ThreadNumbers(const Trace& trace) : trace_(trace) {}

  // For a thread, or any other track, which borrows the main thread of its process.
  Lane& LaneOf(TrackId track) {
    Lane* lane = GrowTo(lanes_by_track_, Index(track));
    return lane != nullptr ? *lane : AddLane(track);
  }
  // A lane of this thread in which the span nests properly, since viewers cannot draw an overlap.
  Lane& LaneFor(const Event& span);
  Lane& FrameLaneOf(TrackId track);

  // The metadata events that name the lanes made since the last call, each after ",\n".
  std::string TakeNames() { return std::exchange(names_, {}); }
  [[nodiscard]] bool HasManyNames() const { return names_.size() > (64U << 10U); }
  [[nodiscard]] std::string AnyIds() const { return lanes_.empty() ? R"(,"pid":1,"tid":1)" : lanes_.back().ids; }

 private:
  struct Owner {
    std::int64_t pid;
    bool is_thread;
  };

  Lane& AddLane(TrackId track);
  Lane& AddLane(std::int64_t pid, std::int64_t tid, std::string_view name);
  std::int64_t PidOf(TrackId process);
  std::int64_t FreshTid(std::int64_t pid);
  void Name(std::string_view what, std::string_view ids, std::string_view name);

  const Trace& trace_;
  std::deque<Lane> lanes_;
  std::vector<Lane*> lanes_by_track_;
  std::unordered_map<TrackId, Lane*> frame_lanes_;
  std::unordered_map<TrackId, std::int64_t> pids_;
  std::unordered_set<std::int64_t> used_pids_;
  std::unordered_map<std::int64_t, Owner> tids_;
  std::int64_t next_fresh_ = 10'000'000;  // Above any pid that Linux hands out.
  std::string names_;
};

}  // namespace ludus::trace::chrome_json
