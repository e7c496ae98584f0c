#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "libtrace/base/limits.hpp"
#include "libtrace/model/stream.hpp"

namespace ludus::trace {

// Works out which span lies inside which, and self time, from spans in time order.
//
// Each thread and each async operation is a lane with a stack of open spans. Every moment of a lane is self time of
// the span on top. A span that starts inside another and outlasts it is an overlap: it takes the rest of the other's
// time, so the other can be closed at once.
//
// The visitor supplies a `State` to keep with each open span, and
//   State Open(const Event& span, const State* parent, std::uint32_t lane);
//   void Close(const State& state, std::int64_t self_ns);
// A lane's number may be used again once its spans have ended.
template <class Visitor>
class Nester {
 public:
  // Overlaps are added to the trace's defects, unless it is const: only one of a command's nesters may count them.
  Nester(Trace& trace, Visitor& visitor) : trace_(trace), defects_(&trace.defects), visitor_(visitor) {}
  Nester(const Trace& trace, Visitor& visitor) : trace_(trace), visitor_(visitor) {}

  [[gnu::always_inline]] void Add(const Event& span) {
    if (--until_sweep_ == 0) [[unlikely]] {
      Sweep(span.time);
    }
    const std::uint32_t index = LaneOf(span);
    Lane& lane = lanes_[index];
    Advance(lane, span.time);
    const std::int64_t end = span.time + span.value;
    if (!lane.stack.empty() && end > lane.stack.back().end) [[unlikely]] {
      if (defects_ != nullptr) defects_->Add(Defect::kOverlap, trace_.OffsetOf(span), trace_.strings[span.name]);
      while (!lane.stack.empty() && end > lane.stack.back().end) Pop(lane);
    }
    const State* parent = lane.stack.empty() ? nullptr : &lane.stack.back().state;
    const State state = visitor_.Open(span, parent, index);
    Open& open = lane.stack.emplace_back();
    open.end = end;
    open.state = state;
    ++open_count_;
  }

  // Closes every span, at the end of a run.
  void Flush() { Sweep(INT64_MAX); }

  // Lets the visitor change the state of each span that is open.
  template <class Change>
  void ForEachOpen(Change change) {
    for (Lane& lane : lanes_) {
      for (Open& open : lane.stack) change(open.state);
    }
  }

 private:
  using State = typename Visitor::State;
  static constexpr std::uint32_t kNoLane = UINT32_MAX;
  static constexpr std::uint32_t kSweepEvery = 4096;

  struct Open {
    std::int64_t end;
    std::int64_t self;
    State state;
  };
  struct Lane {
    std::vector<Open> stack;
    std::int64_t now = 0;
  };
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

  [[gnu::always_inline]] void Pop(Lane& lane) {
    visitor_.Close(lane.stack.back().state, lane.stack.back().self);
    lane.stack.pop_back();
    --open_count_;
  }

  [[gnu::always_inline]] void Advance(Lane& lane, std::int64_t until) {
    while (!lane.stack.empty()) {
      Open& top = lane.stack.back();
      const std::int64_t reached = std::min(top.end, until);
      top.self += reached - lane.now;
      lane.now = reached;
      if (top.end > until) return;
      Pop(lane);
    }
    lane.now = until;
  }

  // Lanes that have fallen silent must close their spans too, or memory would grow with the number of async ids.
  [[gnu::noinline]] void Sweep(std::int64_t now) {
    active_.KeepIf([&](const LaneKey& key, LaneNumber number) {
      Lane& lane = lanes_[number.value];
      Advance(lane, now);
      if (!lane.stack.empty()) return true;
      free_lanes_.push_back(number.value);
      thread_lanes_[key.track] = kNoLane;
      return false;
    });
    kOpenSpanLimit.Check(open_count_);
    until_sweep_ = std::max(kSweepEvery, active_.size() / 2);
  }

  const Trace& trace_;
  Defects* defects_ = nullptr;
  Visitor& visitor_;
  std::vector<Lane> lanes_;
  std::vector<std::uint32_t> free_lanes_;
  std::vector<std::uint32_t> thread_lanes_;
  DenseMap<LaneKey, LaneNumber> active_;
  std::uint32_t until_sweep_ = kSweepEvery;
  std::size_t open_count_ = 0;
};

// Finds overlaps for commands that need nothing else from nesting.
class OverlapCheck final : public Sink {
 public:
  struct State {};

  explicit OverlapCheck(Trace& trace) : nester_(trace, *this) {}

  void Write(const Batch& batch) override {
    for (const Event& event : batch.events) {
      if (event.kind == Kind::kSpan) nester_.Add(event);
    }
  }
  void EndRun(std::uint32_t /*run*/) override { nester_.Flush(); }

  static State Open(const Event& /*span*/, const State* /*parent*/, std::uint32_t /*lane*/) { return {}; }
  static void Close(const State& /*state*/, std::int64_t /*self_ns*/) {}

 private:
  Nester<OverlapCheck> nester_;
};

}  // namespace ludus::trace
