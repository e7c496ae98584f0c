#include "libtrace/analysis/frames/frame_tracker.hpp"

#include <utility>

namespace ludus::trace {

void FrameTracker::BeginRun(std::uint32_t run) {
  run_ = run;
  clock_.emplace(trace_);
}

void FrameTracker::EndRun() {
  for (const Ticket ticket : std::exchange(overtaken_, {})) Release(ticket);
  for (const Ticket ticket : std::exchange(current_, {})) {
    if (ticket != Ticket::kNone) Release(ticket);
  }
}

void FrameTracker::AddFrameEvent(const Event& event) {
  const FrameClock::Tick tick = clock_->Advance(event);
  Ticket& current = GrowTo(current_, Index(tick.process), Ticket::kNone);
  if (current != Ticket::kNone) {
    Slot& previous = *slots_[Index(current)];
    std::int64_t duration = 0;
    if (!previous.whole && !__builtin_sub_overflow(event.time, previous.frame.begin, &duration)) {
      previous.frame.duration = duration;
      previous.whole = true;
    }
    if (previous.of_gpu) {
      overtaken_.push_back(current);
    } else {
      Release(current);
    }
  }
  std::erase_if(overtaken_, [&](Ticket ticket) {
    constexpr std::size_t kMostInFlight = 64;
    const bool over = slots_[Index(ticket)]->last_moment < event.time ||
                      (overtaken_.size() > kMostInFlight && ticket == overtaken_.front());
    if (over) Release(ticket);
    return over;
  });

  if (free_.empty()) {
    free_.push_back(static_cast<Ticket>(slots_.size()));
    slots_.push_back(std::make_unique<Slot>());
  }
  current = free_.back();
  free_.pop_back();
  Slot& slot = *slots_[Index(current)];
  slot.waiting_for = 1;
  slot.whole = event.kind == Kind::kFrame;
  const bool timed = slot.whole && !event.Has(kNoDuration);
  slot.of_gpu = timed && event.Has(kOfGpu);
  slot.last_moment = timed ? event.End() : INT64_MAX;
  Frame& frame = slot.frame;
  frame.sequence = sequence_++;
  frame.run = run_;
  frame.process = tick.process;
  frame.index = tick.index;
  frame.begin = event.time;
  frame.duration = timed ? std::optional(event.value) : std::nullopt;
}

FrameTracker::Ticket FrameTracker::OpenPass(const Event& pass, std::uint64_t frame_index) {
  for (const Ticket ticket : overtaken_) {
    Slot& slot = *slots_[Index(ticket)];
    if (slot.frame.index != frame_index || slot.frame.process != trace_.ProcessOf(pass.track)) continue;
    ++slot.waiting_for;
    return ticket;
  }
  return OpenSpan(pass);
}

void FrameTracker::AddReading(const Event& sample, const CounterTable::Reading& reading, Behaviour behaviour) {
  const Ticket ticket = Current(sample.track);
  if (ticket == Ticket::kNone || behaviour == Behaviour::kCapacity) return;
  Frame& frame = slots_[Index(ticket)]->frame;
  const std::optional<std::uint64_t> previous = std::exchange(GrowTo(sampled_in_, Index(sample.track)), frame.index);
  if (!reading.amount) return;
  if (behaviour == Behaviour::kCumulative) {
    if (!previous || *previous > frame.index) return;
    Rise& rise = GrowTo(rises_, reading.series);
    rise.amount += reading.amount->Approximate();
    rise.frames += static_cast<double>(frame.index - *previous);
    if (frame.index - *previous > 1) return;
  }
  Number& amount = frame.gauges[reading.series];
  amount = behaviour == Behaviour::kLevel ? *reading.amount : amount + *reading.amount;
}

std::optional<double> FrameTracker::RisePerFrame(std::uint32_t series) const {
  if (series >= rises_.size() || rises_[series].frames == 0) return std::nullopt;
  return rises_[series].amount / rises_[series].frames;
}

void FrameTracker::Deliver(Ticket ticket) {
  Slot& slot = *slots_[Index(ticket)];
  slot.frame.work.AddUp(places_);
  if (slot.whole) on_frame_(slot.frame);
  slot.frame.work.Clear();
  slot.frame.gauges.Clear();
  free_.push_back(ticket);
}

}  // namespace ludus::trace
