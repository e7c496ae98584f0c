#pragma once

#include <cstdint>
#include <optional>
#include <queue>
#include <string>
#include <unordered_map>
#include <vector>

#include <protozero/pbf_writer.hpp>

#include "libtrace/model/trace.hpp"

namespace ludus::trace::perfetto {

inline constexpr std::uint32_t kWrittenSequence = 1;

// The tracks of the output, on each of which slices must nest. A track of the model has a lane of its own. Frames,
// async operations and spans that do not nest there, or nest too deep for Perfetto, borrow side lanes, so a million
// operations need few tracks.
class Lanes {
 public:
  struct End {
    std::int64_t time;
    std::uint64_t uuid;
    bool of_whole;  // The begin said how long it lasts.
  };

  // Descriptors are appended to `out` as packets.
  Lanes(const Trace& trace, std::string& out) : trace_(trace), out_(out) {}

  // These give uuids. The events come in time order, after the ends up to their time have been taken.
  std::uint64_t Own(TrackId track);
  std::uint64_t ForMoment(const Event& event);
  // `plain` says that the begin could do without its duration. It is left true only on the track's own lane.
  std::uint64_t Begin(const Event& slice, bool& plain);
  std::optional<End> TakeEnd(std::int64_t until);

 private:
  enum class Use : std::uint8_t { kOwn, kOverlaps, kFrames, kDeep };  // An async operation counts as an overlap.

  struct Lane {
    std::int64_t end = 0;  // Of its innermost slice that has one.
    std::uint32_t depth = 0;
    std::uint32_t unfinished = 0;
    TrackId track{};
    std::uint64_t operation = 0;
    Use use = Use::kOwn;

    [[nodiscard]] bool IsFull() const;
    [[nodiscard]] bool Nests(const Event& slice) const;
  };
  struct Open {
    std::int64_t end;
    std::uint64_t order;
    std::int64_t outer_end;
    std::uint32_t uuid;
    bool whole;
    // The soonest first, and of those the innermost.
    bool operator<(const Open& other) const { return end != other.end ? end > other.end : order < other.order; }
  };
  struct Pair {
    std::uint64_t track;
    std::uint64_t detail;
    bool operator==(const Pair&) const = default;
  };

  Lane& Numbered(std::uint64_t uuid) { return lanes_[uuid - 1]; }
  std::vector<std::uint32_t>& IdleLanes(TrackId track, Use use) { return idle_[{Index(track), Index(use)}]; }
  std::uint32_t IdleLane(TrackId track, Use use);
  std::uint32_t LaneFor(const Event& slice);
  std::uint32_t Borrow(TrackId track, Use use);
  std::uint32_t Continue(const Event& slice, std::uint64_t operation, Use use);
  std::uint32_t Add(const Lane& lane);
  void DescribeForViewers(protozero::pbf_writer& descriptor, const Lane& lane, std::uint64_t parent);
  void DescribeTask(protozero::pbf_writer& descriptor, TrackId track);
  void DescribeExactly(protozero::pbf_writer& descriptor, TrackId track, std::uint64_t process) const;
  std::int32_t Claim(DenseIndex<std::int32_t>& taken, TrackId track);

  const Trace& trace_;
  std::string& out_;
  std::vector<Lane> lanes_;
  std::vector<std::uint32_t> own_;
  DenseMap<Pair, std::vector<std::uint32_t>> idle_;
  std::unordered_map<Pair, std::uint32_t, HashBytes> operations_;  // A thread's deep spans count as its operation 0.
  std::priority_queue<Open> open_;
  std::uint64_t begun_ = 0;
  DenseMap<TrackId, std::int32_t> pids_;
  DenseIndex<std::int32_t> taken_pids_;
  DenseIndex<std::int32_t> taken_tids_;
  std::int32_t next_fresh_ = 10'000'000;  // Above any pid that Linux hands out.
};

}  // namespace ludus::trace::perfetto
