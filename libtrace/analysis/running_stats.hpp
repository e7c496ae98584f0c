#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libtrace/order/frame_boundaries.hpp"

namespace ludus::trace {

// How things stand now, where a summary says how they went.
struct Stats {
  struct Block {
    std::string name;
    std::uint64_t count = 0;
    double avg_ns = 0;                     // Of one run. It keeps its last value.
    std::optional<double> avg_frame_ns{};  // Of one frame. It decays to zero; without a whole frame there is none.
    std::int64_t max_ns = 0;
  };
  struct Tally {
    std::string name;
    Number frame{};  // In the frame that is in progress.
    std::optional<Number> prev_frame{};
    std::optional<Number> max_frame{};
    Number total{};
  };

  std::string source;
  std::uint64_t frames = 0;
  std::uint64_t lost = 0;
  std::vector<Block> blocks;  // The costliest first.
  std::vector<Tally> tallies;
};

// Keeps moving averages of spans, and the figures of per-frame tallies, over events in time order.
class RunningStats {
 public:
  // The weight of the newest value. The first value is taken whole.
  static constexpr double kSmoothing = 0.1;

  RunningStats(const Trace& trace, const FrameBoundaries& frames) : trace_(trace), frames_(frames) {}

  void Add(const Event& event);
  void EndRun();

  [[nodiscard]] Stats Result() const;

 private:
  struct FrameCount {
    std::uint64_t frames_ended = 0;
    bool last_is_whole = false;  // It came with a duration, so no mark need end it.
  };
  struct Block {
    StringId name{};
    std::uint64_t count = 0;
    double avg_ns = 0;
    std::int64_t max_ns = 0;
  };
  // A block's time in the frames of one process. It is brought up to date only when used.
  struct Share {
    std::uint32_t block = 0;
    TrackId owner{};
    std::uint64_t frame = 0;
    double in_frame_ns = 0;
    double avg_ns = 0;

    void AdvanceTo(std::uint64_t frames_ended);
  };
  struct Tally {
    TrackId series{};
    TrackId owner{};
    std::uint64_t frame = 0;
    Stats::Tally figures{};

    void AdvanceTo(std::uint64_t frames_ended);
  };

  void AddSpan(const Event& span);
  void AddTally(const Event& sample);
  [[nodiscard]] std::uint64_t FramesEnded(TrackId owner) const;
  [[nodiscard]] std::vector<Stats::Block> Blocks() const;
  [[nodiscard]] std::vector<Stats::Tally> Tallies() const;

  const Trace& trace_;
  const FrameBoundaries& frames_;
  std::vector<std::optional<FrameCount>> frame_counts_;  // By process.
  DenseIndex<StringId> block_names_;
  std::vector<Block> blocks_;
  DenseIndex<std::uint64_t> share_keys_;
  std::vector<Share> shares_;
  DenseMap<std::uint64_t, std::int64_t> outer_ends_;  // By block and track, so that recursion counts once in a frame.
  DenseIndex<TrackId> tally_series_;
  std::vector<Tally> tallies_;
  std::uint64_t lost_ = 0;
};

}  // namespace ludus::trace
