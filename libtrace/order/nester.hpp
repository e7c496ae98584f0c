#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "libtrace/base/limits.hpp"
#include "libtrace/base/plain_vector.hpp"
#include "libtrace/model/stream.hpp"

namespace ludus::trace {

// Works out which span lies inside which, and self time.
//
// Each thread and each async operation is a lane with a stack of open spans. Every moment of a lane is self time of
// the span on top. A span that starts inside another and ends after it is an overlap. It gets the rest of the earlier
// span's time as its own self time, so the earlier span can be closed at once.
//
// The visitor supplies a `State` to keep with each open span, and
//   void Open(const Event& span, const State* parent, std::uint32_t lane, State& state);
//   void Close(const State& state, std::int64_t self_ns);
// A lane's number may be used again once its spans have ended.
template <class Visitor>
class Nester {
 public:
  // Overlaps are added to `defects`, unless it is null: only one of a command's nesters may count them.
  Nester(const Trace& trace, Defects* defects, Visitor& visitor)
      : trace_(trace), defects_(defects), visitor_(visitor) {}

  // For spans that come in time order.
  [[gnu::always_inline]] void Add(const Event& span) {
    if (until_sweep_ <= 1) [[unlikely]] {
      Sweep(span.time);
      ++until_sweep_;
    }
    Nest(span);
  }

  // For spans that come in time order only on each track. Call Settle every few thousand.
  [[gnu::always_inline]] void Nest(const Event& span) {
    --until_sweep_;
    const std::uint32_t lane = LaneOf(span);
    Stack& stack = lanes_[lane];
    CloseUntil(stack, span.time);
    const std::int64_t duration = span.value;
    const std::int64_t end = span.time + duration;
    if (!stack.empty() && end > stack.back().end) [[unlikely]] {
      CloseOverlapped(stack, span);
    }
    const bool has_parent = !stack.empty();
    if (has_parent) stack.back().self -= duration;
    Open& open = stack.Append();
    open.end = end;
    open.self = duration;
    visitor_.Open(span, has_parent ? &(&open)[-1].state : nullptr, lane, open.state);
  }

  // No span that is still to come begins before this time.
  void Settle(std::int64_t earliest_to_come) {
    if (until_sweep_ <= 0) Sweep(earliest_to_come);
  }

  // Closes every span, at the end of a run.
  void Flush() {
    Sweep(INT64_MAX);
    ReportOverlaps();
  }

  // Lets the visitor change the state of each span that is open.
  template <class Change>
  void ForEachOpen(Change change) {
    for (Stack& stack : lanes_) {
      for (Open& open : stack) change(open.state);
    }
  }

 private:
  using State = typename Visitor::State;
  static constexpr std::uint32_t kNoLane = UINT32_MAX;
  static constexpr std::uint32_t kSweepEvery = 4096;

  struct Open {
    std::int64_t end;
    std::int64_t self;  // If no more spans open inside it.
    State state;
  };
  using Stack = PlainVector<Open>;
  struct LaneKey {
    std::uint64_t track;
    std::uint64_t id;
    bool operator==(const LaneKey&) const = default;
  };
  struct LaneNumber {
    std::uint32_t value = kNoLane;
  };

  [[gnu::always_inline]] std::uint32_t LaneOf(const Event& span) {
    const std::uint32_t of_thread = GrowTo(thread_lanes_, Index(span.track), kNoLane);
    return of_thread != kNoLane ? of_thread : FindLane(span);
  }

  [[gnu::noinline]] std::uint32_t FindLane(const Event& span) {
    const bool async = trace_.Key(span.track).IsAsync();
    std::uint32_t& number = active_[{Index(span.track), async ? span.id : 0}].value;
    if (number == kNoLane) {
      if (free_lanes_.empty()) {
        free_lanes_.push_back(static_cast<std::uint32_t>(lanes_.size()));
        lanes_.emplace_back();
      }
      number = free_lanes_.back();
      free_lanes_.pop_back();
    }
    if (!async) thread_lanes_[Index(span.track)] = number;
    return number;
  }

  [[gnu::always_inline]] void CloseUntil(Stack& stack, std::int64_t time) {
    for (; !stack.empty() && stack.back().end <= time; stack.pop_back())
      visitor_.Close(stack.back().state, stack.back().self);
  }

  // Each span that this one outlasts is closed now, and the time that it had left goes back to its parent.
  [[gnu::noinline]] void CloseOverlapped(Stack& stack, const Event& span) {
    if (trace_.OffsetOf(span) != trace_.OffsetOf(first_overlap_)) ReportOverlaps();
    if (overlap_count_++ == 0 || InTimeOrder(span, first_overlap_)) first_overlap_ = span;
    while (!stack.empty() && span.time + span.value > stack.back().end) {
      const std::int64_t left = stack.back().end - span.time;
      visitor_.Close(stack.back().state, stack.back().self - left);
      stack.pop_back();
      if (!stack.empty()) stack.back().self += left;
    }
  }

  // The spans of a compressed block share one offset. Naming the earliest makes the defect the same in either order.
  void ReportOverlaps() {
    if (defects_ != nullptr && overlap_count_ > 0) {
      defects_->Add(Defect::kOverlap, trace_.OffsetOf(first_overlap_), trace_.strings[first_overlap_.name],
                    overlap_count_);
    }
    overlap_count_ = 0;
  }

  // Lanes that have fallen silent must close their spans too, or memory would grow with the number of async ids.
  [[gnu::noinline]] void Sweep(std::int64_t now) {
    std::size_t open_count = 0;
    active_.KeepIf([&](const LaneKey& key, LaneNumber number) {
      Stack& stack = lanes_[number.value];
      CloseUntil(stack, now);
      open_count += stack.size();
      if (!stack.empty()) return true;
      free_lanes_.push_back(number.value);
      thread_lanes_[key.track] = kNoLane;
      return false;
    });
    kOpenSpanLimit.Check(open_count);
    until_sweep_ = std::max(kSweepEvery, active_.size() / 2);
  }

  const Trace& trace_;
  Defects* defects_;
  Visitor& visitor_;
  std::vector<Stack> lanes_;
  std::vector<std::uint32_t> free_lanes_;
  std::vector<std::uint32_t> thread_lanes_;
  DenseMap<LaneKey, LaneNumber> active_;
  Event first_overlap_;
  std::uint64_t overlap_count_ = 0;
  std::int64_t until_sweep_ = kSweepEvery;
};

// Finds overlaps for commands that need nothing else from nesting.
class OverlapCheck final : public Sink {
 public:
  struct State {};

  explicit OverlapCheck(Trace& trace) : nester_(trace, &trace.defects, *this) {}

  void Write(const Batch& batch) override {
    for (const Event& event : batch.events) {
      if (event.kind == Kind::kSpan) nester_.Add(event);
    }
  }
  void EndRun(std::uint32_t /*run*/) override { nester_.Flush(); }

  static void Open(const Event& /*span*/, const State* /*parent*/, std::uint32_t /*lane*/, State& /*state*/) {}
  static void Close(const State& /*state*/, std::int64_t /*self_ns*/) {}

 private:
  Nester<OverlapCheck> nester_;
};

}  // namespace ludus::trace
