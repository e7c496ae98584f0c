#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "libtrace/analysis/frames/frame_tracker.hpp"
#include "libtrace/analysis/histogram.hpp"

namespace ludus::trace {

// What the spans of one group add up to.
struct SpanTotals {
  Int128 self_ns = 0;
  Histogram durations;  // Of the spans that were measured whole.
  Int128 clipped_ns = 0;
  std::uint64_t clipped_count = 0;

  [[nodiscard]] std::uint64_t Count() const { return durations.count() + clipped_count; }
  [[nodiscard]] Int128 TotalNs() const { return durations.sum() + clipped_ns; }
};

// What one group did in each of the frames where it ran.
struct GroupInFrames {
  Histogram self_ns;
  std::uint64_t fewest_calls = UINT64_MAX;
  std::uint64_t most_calls = 0;
};

// What the frames of one origin usually take.
struct FrameTimes {
  Histogram duration_ns;
  Histogram outside_spans_ns;
  std::array<Histogram, kThreadStateNames.size()> in_state_ns;
  bool thread_has_spans = false;
};

// The time of a frame that its own thread spent in no span that began in it. `later` have yet to be stored in it.
std::int64_t OutsideSpansNs(const Frame& frame, std::span<const ClosedSpan> later = {});

// The totals of some slices of a trace. Every figure is an exact sum or an extreme, so results can be merged in any
// order, and come out the same however the slices were shared among threads.
class alignas(kCacheLine) PartialResult {
 public:
  struct Options {
    bool self_per_call = false;
    bool frames_by_origin = true;  // In a merge, a frame is compared only with those of its own input.
    std::size_t worst_frames = 0;
    std::function<void(const Frame&)> on_frame{};  // With its work, in no particular order.
  };

  explicit PartialResult(Options options) : options_(std::move(options)) {}

  // `group_count` is of the whole trace so far.
  void Add(const Slice& slice, std::uint32_t group_count);
  // Leaves the other empty.
  void Merge(PartialResult& other);

  // These give blanks for a group of which no span has closed.
  [[nodiscard]] const SpanTotals& TotalsOf(std::uint32_t group) const;
  [[nodiscard]] const Histogram& SelfPerCall(std::uint32_t group) const;
  [[nodiscard]] const GroupInFrames& InFrames(std::uint32_t group, StringId origin = StringId::kEmpty) const;
  // Only kept along with the worst frames.
  [[nodiscard]] const FrameTimes& TimesOfFrames(StringId origin) const;
  // Slowest first.
  [[nodiscard]] const std::vector<Frame>& worst_frames() const { return worst_; }

 private:
  void AddSpans(std::span<const ClosedSpan> spans);
  void AddFrame(const SpanBundle& bundle);
  [[nodiscard]] bool IsAmongWorst(const Frame& frame) const;
  void AddToWorst(Frame frame);

  Options options_;
  std::vector<SpanTotals> totals_;
  std::vector<Histogram> self_per_call_;
  std::vector<GroupInFrames> in_frames_;
  DenseMap<std::uint64_t, GroupInFrames> in_merged_frames_;  // By origin and group.
  DenseMap<std::uint64_t, FrameTimes> frame_times_;          // By origin.
  std::vector<Frame> worst_;
  std::size_t worst_entries_ = 0;
  WorkAdder adder_;
};

}  // namespace ludus::trace
