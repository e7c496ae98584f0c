#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/model/trace.hpp"

// GPU work in the model.
//
//   a pass with a place    kSpan on a thread whose role is kGpuLane; its category is "compute" or "render"
//   any other pass         kGpuPass on such a thread, at the time of its frame; kNoDuration if it was not timed
//   a frame                kFrame, or kInstant where the program has frames of its own; flagged kOfGpu
//
// A pass's measures are its work and its frame's number; its arguments are "query_set_id", "graph_pass_id" and whatever
// else its source said. A frame's measures are its number and the hash of its graph, by which Run::graphs has it.

namespace ludus::trace {

// Each level holds all that the one before it does.
enum class GpuLevel { kTiming, kStructure, kWorkload, kVerbose };

inline constexpr std::string_view kGpuLevelChoices = "timing, structure, workload or verbose";
std::optional<GpuLevel> GpuLevelNamed(std::string_view name);
// Throws Error.
GpuLevel ParseGpuLevel(std::string_view name);
// What this level keeps of the text of a GPU pass or frame.
std::string TextAtLevel(std::string_view text, GpuLevel level);

inline bool IsGpuPass(const Event& event, const Trace& trace) {
  return event.kind == Kind::kGpuPass || (event.kind == Kind::kSpan && trace.Info(event.track).role == Role::kGpuLane);
}

// The number of the GPU frame that the event is a pass of, if it says.
inline std::optional<std::uint64_t> FrameOfPass(const Event& event, std::string_view text, const Trace& trace) {
  if (text.empty() || !IsGpuPass(event, trace)) return std::nullopt;
  return Measures(text).Find(MeasureId::kPassFrame);
}

// Makes the events of one GPU, whose frames may come late and in any order.
class GpuTimeline {
 public:
  struct Pass {
    std::string_view label;
    std::string_view kind;
    std::optional<std::int64_t> begin{};  // Nothing if its clock is not the run's.
    std::optional<std::int64_t> duration{};
    std::string arguments{};  // A member list, without "frame".
    std::vector<Measure> work{};
  };
  struct Frame {
    std::uint64_t number = 0;
    std::int64_t time = 0;  // For what has no place of its own.
    std::vector<Pass> passes{};
    std::string_view graph{};  // JSON without white space, or empty.
    std::string arguments{};
  };

  // `own_frames` makes these the frames of `process`, rather than marks within the frames that it has.
  GpuTimeline(Trace& trace, TrackId process, bool own_frames)
      : trace_(trace), process_(process), own_frames_(own_frames) {}

  // Positions count up from `position`; returns the next.
  std::uint64_t Add(const Frame& frame, std::uint64_t position, Batch& batch);

 private:
  struct Lane {
    TrackId track;
    std::map<std::int64_t, std::int64_t> busy{};  // The latest passes: begin to end.
    std::int64_t forgotten_until = INT64_MIN;
  };

  Lane& LaneNumber(std::size_t number);
  TrackId Place(std::int64_t begin, std::int64_t duration);

  Trace& trace_;
  TrackId process_;
  bool own_frames_;
  std::vector<Lane> lanes_;
};

}  // namespace ludus::trace
