#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "libtrace/analysis/histogram.hpp"
#include "libtrace/analysis/summary.hpp"

namespace ludus::trace {

// Adds up GPU time and work for each GPU pass. A trace can give a pass in three ways, which are treated alike: as a
// span on a GPU lane, as a duration with no start time, or as a reading in a series of durations.
class GpuTable {
 public:
  explicit GpuTable(const Trace& trace) : trace_(trace) {}

  // A label without the place in the graph that the Ludus engine adds to it.
  static std::string_view PassName(std::string_view label);

  // Takes any event, in time order.
  void Add(const Event& event, const Batch& batch);

  // `cpu_frames` serves a GPU that does not count its own.
  [[nodiscard]] std::optional<GpuFigures> Figures(std::uint64_t cpu_frames) const;
  // Over all GPUs. Null if the pass was never timed.
  [[nodiscard]] const Histogram* DurationsOf(const std::string& pass) const;
  [[nodiscard]] const Histogram& frame_durations() const { return frame_durations_; }

 private:
  struct Durations {
    Histogram from_events;
    Histogram from_series;
  };
  struct Pass {
    GpuFigures::Pass from_events;
    GpuFigures::Pass from_series;  // The same passes again, where a trace has both.
  };
  // Counts distinct frame numbers, which come nearly in order.
  class FrameCount {
   public:
    void Add(std::uint64_t number);
    [[nodiscard]] std::uint64_t OrElse(std::uint64_t fallback) const { return count_ > 0 ? count_ : fallback; }

   private:
    std::set<std::uint64_t> latest_;
    std::uint64_t count_ = 0;
  };
  struct Gpu {
    FrameCount frames_with_passes, frames_with_times, frames_with_places;
    std::map<std::string, Pass, std::less<>> passes;
    std::uint64_t frames = 0;
    std::uint64_t timed_frames = 0;
    Int128 frame_ns = 0;
    std::optional<Int128> busy_ns;
    std::int64_t busy_until = INT64_MIN;
  };

  Gpu& GpuOf(const Event& event) { return gpus_[trace_.ProcessOf(event.track)]; }
  void AddPass(const Event& event, const Batch& batch);
  void AddDuration(const Event& sample);

  const Trace& trace_;
  std::map<TrackId, Gpu> gpus_;
  std::map<std::string, Durations> durations_;  // By pass.
  Histogram frame_durations_;
  std::set<std::int64_t> graphs_;  // Their hashes.
};

}  // namespace ludus::trace
