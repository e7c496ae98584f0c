#pragma once

#include <cstdint>
#include <vector>

#include "libtrace/analysis/frames/frame.hpp"
#include "libtrace/analysis/histogram.hpp"

namespace ludus::trace {

// Frame times, and what the gauges of a typical frame read. In a merge, each input has typical frames of its own.
class FrameStatistics {
 public:
  explicit FrameStatistics(std::int64_t budget_ns) : budget_ns_(budget_ns) {}

  void Add(const Frame& frame);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] std::uint64_t over_budget() const { return over_budget_; }
  // Of the frames that were timed.
  [[nodiscard]] const Histogram& durations() const { return durations_; }
  // These two are for an origin, and a series, of a frame that was added. The sample is even over the frames.
  [[nodiscard]] std::uint64_t CountOf(StringId origin) const { return histories_.Find(Index(origin))->frames; }
  [[nodiscard]] const std::vector<double>& SampleOf(StringId origin, std::uint64_t series) const {
    return histories_.Find(Index(origin))->gauges.Find(series)->sample;
  }
  [[nodiscard]] bool HasReadings(std::uint32_t series) const {
    return series < has_readings_.size() && has_readings_[series] != 0;
  }

 private:
  static constexpr std::uint32_t kExactFrames = 1U << 16U;

  struct GaugeHistory {
    std::vector<double> sample;
    std::uint64_t stride = 1;
    std::uint64_t count = 0;
  };
  struct History {
    std::uint64_t frames = 0;
    DenseMap<std::uint64_t, GaugeHistory> gauges;
  };

  std::int64_t budget_ns_;
  std::uint64_t count_ = 0;
  std::uint64_t over_budget_ = 0;
  Histogram durations_{kExactFrames};
  DenseMap<std::uint64_t, History> histories_;
  std::vector<std::uint8_t> has_readings_;
};

}  // namespace ludus::trace
