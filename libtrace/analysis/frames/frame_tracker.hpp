#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "libtrace/analysis/frames/frame.hpp"
#include "libtrace/analysis/series/counter_table.hpp"
#include "libtrace/base/plain_vector.hpp"

namespace ludus::trace {

// Closed spans that have yet to be added to any total. If `frame` is whole, they are the last of its spans.
struct SpanBundle {
  PlainVector<ClosedSpan> spans;
  std::uint64_t waiting_for = 0;  // The frame's open spans, and one more until it is over.
  Frame frame;
};

// A stretch of the trace that can be folded by itself, on any thread.
using Slice = std::vector<SpanBundle*>;

// Groups closed spans and readings by frame. Once a frame is over and all its spans have closed, it is added to the
// current slice, which is the Fold's unit of parallel work. So only frames that still have open spans take memory.
class FrameTracker {
 public:
  // `on_frame` gets each frame when it is over, with its gauges and without its work.
  FrameTracker(const Trace& trace, std::function<void(Frame&)> on_frame);

  FrameBoundaries& boundaries() { return boundaries_; }
  void AddFrameEvent(const Event& event);
  // After every span has closed.
  void EndRun();

  // A sample between two ticks counts for the earlier one: engines take their snapshot just after a tick. A rise
  // that may have come in frames before this one is left out of it.
  void AddReading(const Event& sample, const CounterTable::Reading& reading, Behaviour behaviour);
  // Of a cumulative series, over all the frames that went by, whether or not they were sampled or even kept.
  [[nodiscard]] std::optional<double> RisePerFrame(std::uint32_t series) const;

  void AddStackSample(const Event& sample, std::string_view text, StringId function);

  // Keeps the frame in this slot waiting for a span, which must be given to CloseSpan with the result.
  [[gnu::always_inline]] SpanBundle* OpenSpan(FrameBoundaries::Slot slot) {
    SpanBundle* const bundle = by_slot_[slot];
    ++bundle->waiting_for;
    return bundle;
  }
  [[gnu::always_inline]] void CloseSpan(SpanBundle& bundle, std::uint32_t group, unsigned track_and_flags,
                                        std::int64_t duration_ns, std::int64_t self_ns) {
    if (bundle.spans.Full()) [[unlikely]] {
      RelieveIfLong(bundle);
    }
    ClosedSpan& kept = bundle.spans.Append();
    kept.group = group;
    kept.track_and_flags = track_and_flags;
    kept.duration_ns = duration_ns;
    kept.self_ns = self_ns;
    if (--bundle.waiting_for == 0) [[unlikely]] {
      AddToSlice(bundle);
    }
  }

  [[nodiscard]] bool SliceIsFull() const;
  // Whoever takes the slice leaves in its place one that has been folded, or an empty one, and then calls Recycle.
  Slice& slice() { return slice_; }
  void Recycle();

 private:
  struct Rise {
    double amount = 0;
    double frames = 0;
  };

  SpanBundle& NewBundle();
  void EndFrame(FrameBoundaries::Slot slot);
  void AddToSlice(SpanBundle& bundle);
  // Passes on the spans that a long frame has so far, keeping only their sums.
  void Relieve(SpanBundle& bundle);
  void RelieveIfLong(SpanBundle& bundle);

  std::function<void(Frame&)> on_frame_;
  FrameBoundaries boundaries_;
  std::deque<SpanBundle> bundles_;
  std::vector<SpanBundle*> free_;
  std::vector<SpanBundle*> by_slot_;
  Slice slice_;
  std::size_t slice_weight_ = 0;
  WorkAdder adder_;
  std::vector<std::optional<std::uint64_t>> sampled_in_;       // By track: the frame of its latest sample.
  std::vector<std::optional<std::uint64_t>> rise_unknown_in_;  // Likewise.
  std::vector<Rise> rises_;                                    // By series.
};

}  // namespace ludus::trace
