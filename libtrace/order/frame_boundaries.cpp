#include "libtrace/order/frame_boundaries.hpp"

#include <algorithm>
#include <utility>

namespace ludus::trace {

void FrameBoundaries::BeginRun(std::uint32_t run) {
  run_ = run;
  clock_.emplace(trace_);
  settled_ = INT64_MIN;
}

void FrameBoundaries::Supersede(Slot previous, std::int64_t time) {
  FrameBounds& bounds = slots_[previous].bounds;
  if (std::int64_t duration = 0; !bounds.whole && !__builtin_sub_overflow(time, bounds.begin, &duration)) {
    bounds.duration = duration;
    bounds.whole = true;
  }
  if (slots_[previous].of_gpu) {
    overtaken_.push_back(previous);
  } else {
    endings_.push_back({time, previous});
  }
}

FrameBoundaries::Slot FrameBoundaries::Add(const Event& frame_event) {
  const std::int64_t time = frame_event.time;
  for (const TrackId track : answered_) answers_[Index(track)] = {};
  answered_.clear();
  const FrameClock::Tick tick = clock_->Advance(frame_event);
  std::vector<Boundary>& beginnings = beginnings_[Index(tick.process)];
  if (!beginnings.empty()) {
    Supersede(beginnings.back().slot, time);
    const auto unsettled = std::ranges::upper_bound(beginnings, settled_, {}, &Boundary::time);
    if (unsettled != beginnings.begin()) beginnings.erase(beginnings.begin(), unsettled - 1);
  }
  constexpr std::size_t kMostInFlight = 64;
  std::erase_if(overtaken_, [&, crowded = overtaken_.size() > kMostInFlight](Slot slot) mutable {
    const bool ended = std::exchange(crowded, false) || slots_[slot].last_moment < time;
    if (ended) endings_.push_back({time, slot});
    return ended;
  });

  if (free_.empty()) {
    free_.push_back(static_cast<Slot>(slots_.size()));
    slots_.emplace_back();
  }
  const Slot slot = free_.back();
  free_.pop_back();
  const bool whole = frame_event.kind == Kind::kFrame;
  const bool timed = whole && !frame_event.Has(kNoDuration);
  const std::optional<std::int64_t> duration = timed ? std::optional(frame_event.value) : std::nullopt;
  slots_[slot] = {
      .bounds = {sequence_++, run_, tick.process, trace_.Key(tick.process).origin, tick.index, time, duration, whole},
      .last_moment = timed ? frame_event.End() : INT64_MAX,
      .of_gpu = timed && frame_event.Has(kOfGpu)};
  if (trace_.Key(frame_event.Writer()).kind == TrackKind::kThread && !frame_event.Has(kOfGpu))
    slots_[slot].bounds.thread = frame_event.Writer();
  beginnings.push_back({time, slot});
  return slot;
}

void FrameBoundaries::Settle(std::int64_t earliest_to_come) {
  settled_ = earliest_to_come;
  for (; !endings_.empty() && endings_.front().time <= settled_; endings_.pop_front()) {
    on_over_(endings_.front().slot);
    free_.push_back(endings_.front().slot);
  }
}

void FrameBoundaries::EndRun() {
  for (const Slot slot : std::exchange(overtaken_, {})) endings_.push_back({INT64_MAX, slot});
  for (const TrackId track : trace_.TracksOfRun(run_)) {
    if (const auto* const beginnings = beginnings_.Find(Index(track)))
      endings_.push_back({INT64_MAX, beginnings->back().slot});
  }
  beginnings_.Clear();
  Settle(INT64_MAX);
}

void FrameBoundaries::Refresh(Answer& answer, const Event& span) {
  if (answer.until == INT64_MIN) answered_.push_back(span.track);
  answer = LookUp(span.track, span.time);
}

FrameBoundaries::Answer FrameBoundaries::LookUp(TrackId track, std::int64_t time) const {
  const FrameClock::Owner owner = clock_->OwnerOf(track, time);
  Answer answer{kNoFrame, owner.until};
  if (owner.process == TrackId::kNone) return answer;
  const std::vector<Boundary>& beginnings = *beginnings_.Find(Index(owner.process));
  const auto next = std::ranges::upper_bound(beginnings, time, {}, &Boundary::time);
  if (next != beginnings.end()) answer.until = std::min(answer.until, next->time);
  if (next == beginnings.begin() || time > slots_[next[-1].slot].last_moment) return answer;
  answer.slot = next[-1].slot;
  answer.until = std::min(answer.until, slots_[answer.slot].last_moment);
  return answer;
}

FrameBoundaries::Slot FrameBoundaries::OfPass(const Event& pass, std::optional<std::uint64_t> frame_index) {
  for (const Slot slot : overtaken_) {
    const FrameBounds& bounds = slots_[slot].bounds;
    if (bounds.index == frame_index && bounds.process == trace_.ProcessOf(pass.track)) return slot;
  }
  return OfSpan(pass);
}

FrameBoundaries::Slot FrameBoundaries::LatestOn(TrackId track) const {
  const std::vector<Boundary>* const beginnings = beginnings_.Find(Index(OwnerOf(track)));
  return beginnings == nullptr ? kNoFrame : beginnings->back().slot;
}

}  // namespace ludus::trace
