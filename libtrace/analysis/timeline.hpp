#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "libtrace/analysis/frames/frame.hpp"
#include "libtrace/analysis/series/envelope.hpp"
#include "libtrace/analysis/span_selection.hpp"

namespace ludus::trace {

// Frame times, series, GPU passes and spans on one axis, for drawing. Runs lie end to end on it, and it starts at zero.
class Timeline {
 public:
  enum class Subject : std::uint8_t { kFrames, kSeries, kGpu };

  // One process's values. Each run continues the lanes of the one before.
  struct Lane {
    Subject subject;
    std::string name;
    TrackId track;        // The first that fed it.
    bool shared = false;  // Other processes have lanes of this name.
    // A cumulative series' values are rates per second, and a frame's mark is its index.
    Envelope values{};
  };

  struct Place {
    std::uint32_t lane;
    std::uint64_t position;
  };

  explicit Timeline(const Trace& trace) : trace_(trace) {}

  void BeginRun();
  void Write(const Batch& batch);
  void EndRun();
  // After the batch in which it began, and before the next run.
  void AddFrame(const Frame& frame);

  [[nodiscard]] const Trace& trace() const { return trace_; }
  [[nodiscard]] std::uint64_t length() const { return length_; }
  [[nodiscard]] const std::vector<std::uint64_t>& run_starts() const { return run_starts_; }
  [[nodiscard]] const std::vector<Lane>& lanes() const { return lanes_; }
  [[nodiscard]] const SpanSelection& spans() const { return spans_; }
  // Including those that came too late to get one.
  [[nodiscard]] std::uint64_t LanesWanted(Subject subject) const { return wanted_.at(Index(subject)); }
  // Of a frame that was added, unless it came too late to get a lane.
  [[nodiscard]] std::optional<Place> PlaceOf(const Frame& frame) const;

 private:
  static constexpr std::uint32_t kNoLane = UINT32_MAX;

  struct LanesOfName {
    std::vector<std::uint32_t> lanes;
    std::size_t run = 0;
    std::map<TrackId, std::size_t> places;  // In `lanes`, of the processes of that run.
  };
  struct FrameLane {
    std::uint32_t lane;
    Int128 shift;  // From a time of its run to a position.
  };
  struct Feed {
    std::optional<std::uint32_t> lane;
    std::optional<Number> value;  // Of a cumulative series.
    std::int64_t time = 0;
  };

  void AddSample(const Event& sample);
  void AddPass(const Event& pass);
  void AddValue(std::uint32_t lane, std::int64_t begin, std::int64_t end, double value, std::uint64_t mark = 0);
  std::uint32_t LaneFor(Subject subject, std::string name, TrackId track);
  [[nodiscard]] std::uint64_t Position(std::int64_t time) const;

  const Trace& trace_;
  std::vector<Lane> lanes_;
  SpanSelection spans_;
  std::array<std::uint64_t, 3> wanted_{};
  std::map<std::pair<Subject, std::string>, LanesOfName> by_name_;
  DenseMap<std::uint64_t, Feed> feeds_;  // By track, and for a pass by name too.
  std::vector<bool> fed_by_series_;      // By lane: a trace may have a GPU pass both as events and as a series.
  DenseMap<std::uint64_t, FrameLane> frame_lanes_;  // By process.
  std::vector<std::uint64_t> run_starts_;
  std::optional<std::int64_t> run_first_;
  std::int64_t run_last_ = 0;
  std::uint64_t length_ = 0;
};

}  // namespace ludus::trace
