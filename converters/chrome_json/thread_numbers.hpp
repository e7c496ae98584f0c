#pragma once

#include <array>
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
  // A thread of the output. It is small, since a merge can have a million.
  struct Lane {
    std::int32_t pid;
    std::int32_t tid;
    std::int64_t end = INT64_MIN;  // Of its innermost span.
    std::uint32_t outer = 0;       // The span around that one, in `outer_spans_`, or 0.
    std::uint32_t overflow = 0;    // The number of the lane for spans that do not nest here, or 0.
  };

  explicit ThreadNumbers(const Trace& trace) : trace_(trace) {}

  // For a thread, or any other track, which borrows the main thread of its process.
  Lane& LaneOf(TrackId track) {
    const std::uint32_t number = GrowTo(lanes_by_track_, Index(track));
    return number != 0 ? Numbered(number) : AddLane(track);
  }
  // A lane of this thread in which the span nests properly, since viewers cannot draw an overlap.
  Lane& LaneFor(const Event& span);
  // How many of the lane's spans are around this time, which is no earlier than any of them.
  std::uint32_t DepthAt(Lane& lane, std::int64_t time);
  // How many are around the span that LaneFor has just put there.
  [[nodiscard]] std::uint32_t DepthOfLatest(const Lane& lane) const { return outer_spans_[lane.outer].depth; }
  Lane& FrameLaneOf(TrackId track);
  // Null if it has none.
  const Lane* OverflowOf(const Lane& lane) { return lane.overflow != 0 ? &Numbered(lane.overflow) : nullptr; }

  // ,"pid":1,"tid":2
  const std::string& IdsOf(const Lane& lane) {
    Spelled& spelled = spelled_[static_cast<std::uint32_t>(lane.tid) % spelled_.size()];
    if (spelled.tid != lane.tid) spelled = {lane.tid, Spell(lane)};
    return spelled.ids;
  }

  // The metadata events that name the lanes made since the last call, each after ",\n".
  std::string TakeNames() {
    std::string taken;
    taken.swap(names_);
    return taken;
  }
  [[nodiscard]] bool HasManyNames() const { return names_.size() > (64U << 10U); }
  [[nodiscard]] std::string AnyIds() const { return lanes_.empty() ? R"(,"pid":1,"tid":1)" : Spell(lanes_.back()); }

 private:
  static constexpr std::int32_t kFirstFresh = 10'000'000;  // Above any pid that Linux hands out.

  struct Owner {
    std::int32_t pid = 0;
    bool is_thread = false;
  };
  struct OpenSpan {
    std::int64_t end;
    std::uint32_t outer;
    std::uint32_t depth;  // Counting itself.
  };
  struct Spelled {
    std::int32_t tid = 0;
    std::string ids;
  };

  static std::string Spell(const Lane& lane);
  Lane& Numbered(std::uint32_t number) { return lanes_[number - 1]; }
  Lane& AddLane(TrackId track);
  std::uint32_t AddLane(std::int32_t pid, std::int32_t tid, std::string_view name);
  std::int32_t PidOf(TrackId process);
  bool ClaimTid(std::int32_t tid, std::int32_t pid, bool is_thread);
  std::int32_t FreshTid();
  void Name(std::string_view what, std::string_view ids, std::string_view name);

  const Trace& trace_;
  std::deque<Lane> lanes_;
  std::vector<std::uint32_t> lanes_by_track_;
  std::unordered_map<TrackId, std::uint32_t> frame_lanes_;
  std::vector<OpenSpan> outer_spans_{1};  // The stacks of all lanes, and one of unused entries.
  std::uint32_t unused_span_ = 0;
  std::array<Spelled, 1021> spelled_;  // For the lanes in recent use.
  std::unordered_map<TrackId, std::int32_t> pids_;
  std::unordered_set<std::int32_t> used_pids_;
  DenseMap<std::int32_t, Owner> kept_tids_;
  std::vector<bool> fresh_tids_;  // Which numbers from kFirstFresh on were given to lanes.
  std::int32_t next_fresh_ = kFirstFresh;
  std::string names_;
};

}  // namespace ludus::trace::chrome_json
