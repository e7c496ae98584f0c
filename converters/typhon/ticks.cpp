#include "converters/typhon/ticks.hpp"

#include <algorithm>

namespace ludus::trace::typhon {
namespace {

// Gauges are often off, and then no snapshot ever comes.
constexpr std::size_t kMostHeld = 16;

void DropDuration(Event& frame) {
  frame.time = frame.End();
  frame.value = 0;
  frame.flags = kNoDuration;
}

}  // namespace

Ticks::Ticks(Trace& trace)
    : frame_name_(trace.strings.Intern("Tick")),
      start_name_(trace.strings.Intern(InfoOfKind(kTickStart).name)),
      loss_name_(trace.strings.Intern("ticks")) {}

void Ticks::EndBlock(Batch& out) {
  // Records with one timestamp are stored in any order, so among the next few of them the one that is due goes first.
  constexpr std::ptrdiff_t kMostTied = 3;
  for (auto mark = marks_.begin(); mark != marks_.end(); ++mark) {
    const RecordKind due = open_ ? kTickEnd : !held_.empty() ? kSnapshot : kTickStart;
    const auto end = mark + std::min(kMostTied, marks_.end() - mark);
    const auto next = std::find_if(mark, end, [&](const Mark& each) { return each.kind == due; });
    if (next != end && next->time == mark->time) std::rotate(mark, next, next + 1);
    latest_ = {.time = mark->time, .track = mark->thread};
    if (mark->kind == kSnapshot) {
      ApplySnapshot(*mark, out);
    } else if (mark->kind == kTickEnd) {
      End(*mark, out);
    } else {
      if (open_) AddLoss(1, out);
      AbandonOpen(out);
      open_ = Begin(*mark);
    }
  }
  marks_.clear();
  ++block_;
}

Ticks::Tick Ticks::Begin(const Mark& mark) {
  saw_tick_ = true;
  // A tick whose start was missed still happened.
  return {.frame = {.time = mark.time,
                    .id = static_cast<std::uint64_t>(++counted_),
                    .track = mark.thread,
                    .name = frame_name_,
                    .kind = Kind::kFrame,
                    .flags = mark.kind == kTickStart ? 0U : kNoDuration},
          .first_block = block_};
}

void Ticks::End(Mark& mark, Batch& out) {
  Tick& tick = held_.emplace_back(open_ ? std::move(*open_) : Begin(mark));
  open_.reset();
  tick.frame.value = mark.time - tick.frame.time;
  if (tick.frame.value < 0 || tick.frame.Has(kNoDuration)) DropDuration(tick.frame);
  tick.args = std::move(mark.args);
  tick.spans_blocks = tick.first_block != block_;
  ++accounted_;
  if (held_.size() > kMostHeld || (!numbered_ && accounted_ > kMostHeld)) Release(out);
}

void Ticks::ApplySnapshot(const Mark& snapshot, Batch& out) {
  // Only the low half of the number is stored. One that falls belongs to a scheduler that was started again.
  const auto step =
      numbered_ ? static_cast<std::int32_t>(snapshot.number + 1 - static_cast<std::uint32_t>(*numbered_)) : -1;
  if (step == 0 && open_) return;
  const std::int64_t number = step >= 0 ? numbered_.value_or(0) + step : std::int64_t{snapshot.number} + 1;
  const std::int64_t unseen = number - counted_;
  // A capture may join the engine at any tick, and a host with no scheduler writes snapshots alone.
  if (step > 0) AddLoss(unseen - (saw_tick_ ? 0 : 1), out);
  const auto renumber = [unseen](Event& frame) {
    frame.id = static_cast<std::uint64_t>(std::max<std::int64_t>(static_cast<std::int64_t>(frame.id) + unseen, 1));
  };
  for (Tick& tick : held_) {
    // Ticks that were not seen may lie between any start and the end that follows it.
    if (unseen > 0 && (step > 0 || tick.spans_blocks)) DropDuration(tick.frame);
    if (unseen == 0) tick.interrupted = false;
    if (step <= 0 || (&tick == &held_.back() && !open_)) renumber(tick.frame);
  }
  Release(out);
  if (open_) {
    renumber(open_->frame);
    open_->interrupted = true;
    if (unseen > 0 && step > 0) open_->frame.flags = kNoDuration;
  }
  counted_ = number;
  numbered_ = number;
}

void Ticks::Release(Batch& out) {
  for (Tick& tick : held_) {
    if (tick.interrupted) DropDuration(tick.frame);
    out.Add(tick.frame, tick.args);
  }
  held_.clear();
}

void Ticks::AbandonOpen(Batch& out) {
  if (open_)
    out.Add({.time = open_->frame.time, .track = open_->frame.track, .name = start_name_, .kind = Kind::kInstant});
  open_.reset();
}

void Ticks::AddLoss(std::int64_t count, Batch& out) {
  if (count <= 0) return;
  out.Add({.time = latest_.time, .value = count, .track = latest_.track, .name = loss_name_, .kind = Kind::kLoss});
  accounted_ += count;
}

// A sound capture may end inside a tick, so a last start with no end is no defect.
void Ticks::Finish(std::uint64_t completed, Batch& out) {
  Release(out);
  AbandonOpen(out);
  if (saw_tick_ && completed > accounted_) AddLoss(static_cast<std::int64_t>(completed - accounted_), out);
}

}  // namespace ludus::trace::typhon
