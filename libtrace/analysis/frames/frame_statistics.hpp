#pragma once

#include <cstdint>
#include <vector>

#include "libtrace/analysis/frames/frame_tracker.hpp"
#include "libtrace/analysis/histogram.hpp"
#include "libtrace/analysis/summary.hpp"

namespace ludus::trace {

// Frame times, what a typical frame holds, and how the worst ones differ from it.
class FrameStatistics {
 public:
  FrameStatistics(const Trace& trace, std::int64_t budget_ns) : trace_(trace), budget_ns_(budget_ns) {}

  void Add(const Frame& frame);

  [[nodiscard]] std::optional<FrameFigures> Figures(const Grouping& grouping, const CounterTable& counters) const;
  // Of a frame that was added. It names the few spans that grew most; or, given `most_spans`, that many, grown or not.
  [[nodiscard]] WorstFrame Explain(const Frame& frame, const Grouping& grouping, const CounterTable& counters,
                                   std::optional<std::size_t> most_spans) const;
  [[nodiscard]] bool HasReadings(std::uint32_t series) const {
    return series < has_readings_.size() && has_readings_[series] != 0;
  }

 private:
  static constexpr std::uint32_t kExactFrames = 1U << 16U;

  // An even sample of a series' per-frame amounts.
  struct GaugeHistory {
    std::vector<double> sample;
    std::uint64_t stride = 1;
    std::uint64_t count = 0;
  };
  // In a merge, a frame is compared only with those of its own input.
  struct History {
    std::uint64_t frames = 0;
    DenseMap<std::uint64_t, Histogram> self_ns;  // By group, in the frames where it ran.
    DenseMap<std::uint64_t, GaugeHistory> gauges;
  };

  [[nodiscard]] const History& HistoryOf(const Frame& frame) const {
    return *histories_.Find(Index(trace_.Key(frame.process).origin));
  }
  [[nodiscard]] static std::int64_t TypicalSelf(const History& history, std::uint32_t group);
  [[nodiscard]] std::vector<WorstFrame::Growth> Growths(const Frame& frame, const Grouping& grouping,
                                                        std::optional<std::size_t> most) const;
  [[nodiscard]] std::vector<WorstFrame::Pressure> Pressures(const Frame& frame, const CounterTable& counters) const;

  const Trace& trace_;
  std::int64_t budget_ns_;
  std::uint64_t count_ = 0;
  std::uint64_t over_budget_ = 0;
  Histogram durations_{kExactFrames};
  DenseMap<std::uint64_t, History> histories_;
  std::vector<std::uint8_t> has_readings_;
  std::vector<Frame> worst_;  // Slowest first.
};

// Of two that took as long, the earlier.
bool Slower(const Frame& first, const Frame& second);
Spread SpreadOf(const Histogram& durations);

}  // namespace ludus::trace
