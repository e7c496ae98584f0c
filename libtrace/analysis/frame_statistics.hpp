#pragma once

#include <cstdint>
#include <vector>

#include "libtrace/analysis/frame_tracker.hpp"
#include "libtrace/analysis/histogram.hpp"
#include "libtrace/analysis/summary.hpp"

namespace ludus::trace {

// Frame times, what a typical frame holds, and how the worst ones differ from it.
class FrameStatistics {
 public:
  FrameStatistics(const Trace& trace, std::int64_t budget_ns) : trace_(trace), budget_ns_(budget_ns) {}

  void Add(const Frame& frame);

  [[nodiscard]] std::optional<FrameFigures> Figures(const Grouping& grouping, const CounterTable& counters) const;
  // The mean of what a series reads or gains in a frame.
  [[nodiscard]] std::optional<double> MeanPerFrame(std::uint32_t series) const;

 private:
  static constexpr std::uint32_t kExactFrames = 1U << 16U;

  struct GroupHistory {
    Histogram self_ns;  // In the frames where it ran.
    StringId origin{};  // In a merge, frames of other inputs are not frames that it missed.
  };
  // An even sample of a series' per-frame amounts.
  struct GaugeHistory {
    std::vector<double> sample;
    std::uint64_t stride = 1;
    std::uint64_t count = 0;
    double sum = 0;
  };

  [[nodiscard]] std::int64_t TypicalSelf(std::uint32_t group) const;
  [[nodiscard]] std::vector<WorstFrame::Growth> Growths(const Frame& frame, const Grouping& grouping) const;
  [[nodiscard]] std::vector<WorstFrame::Pressure> Pressures(const Frame& frame, const CounterTable& counters) const;

  const Trace& trace_;
  std::int64_t budget_ns_;
  std::uint64_t count_ = 0;
  std::uint64_t over_budget_ = 0;
  Histogram durations_{kExactFrames};
  DenseMap<std::uint64_t, std::uint64_t> counts_by_origin_;
  std::vector<GroupHistory> groups_;
  std::vector<GaugeHistory> gauges_;
  std::vector<Frame> worst_;  // Slowest first.
};

Spread SpreadOf(const Histogram& durations);

}  // namespace ludus::trace
