#include "converters/typhon/ticks.hpp"

#include <algorithm>

namespace ludus::trace::typhon {

Ticks::Ticks(Trace& trace)
    : frame_name_(trace.strings.Intern("Tick")),
      start_name_(trace.strings.Intern(InfoOfKind(kTickStart).name)),
      loss_name_(trace.strings.Intern("ticks")) {}

void Ticks::EndBlock(Batch& out) {
  // Records with one timestamp are stored in any order, so among the next few of them the one that is due goes first.
  constexpr std::ptrdiff_t kMostTied = 3;
  for (auto mark = marks_.begin(); mark != marks_.end(); ++mark) {
    const RecordKind due = started_ ? kTickEnd : ended_ ? kSnapshot : kTickStart;
    const auto end = mark + std::min(kMostTied, marks_.end() - mark);
    const auto next = std::find_if(mark, end, [&](const Mark& each) { return each.kind == due; });
    if (next != end && next->time == mark->time) std::rotate(mark, next, next + 1);
    Apply(*mark, out);
  }
  marks_.clear();
  started_in_this_block_ = false;
}

void Ticks::Apply(Mark& mark, Batch& out) {
  if (mark.kind == kSnapshot) return ApplySnapshot(mark, out);
  if (mark.kind == kTickStart) {
    Finish(out);
    started_ = std::move(mark);
    started_in_this_block_ = true;
    return;
  }
  ReleaseEnded(out);
  // A tick whose start was missed still happened.
  Event frame{.time = mark.time, .track = mark.thread, .name = frame_name_, .kind = Kind::kFrame, .flags = kNoDuration};
  if (started_ && started_->time <= mark.time) {
    frame.time = started_->time;
    frame.value = mark.time - frame.time;
    frame.flags = 0;
  }
  started_.reset();
  ended_ = {frame, std::move(mark.args), !started_in_this_block_};
}

void Ticks::ApplySnapshot(const Mark& snapshot, Batch& out) {
  // Only the low half of the number is stored. One that falls belongs to a scheduler that was started again.
  const auto step = latest_ ? static_cast<std::int32_t>(snapshot.number - latest_->number) : -1;
  const Numbered previous = latest_.value_or(Numbered{});
  const std::uint64_t number = step >= 0 ? previous.number + step : snapshot.number;
  latest_ = {number, snapshot.time};
  if (step > 1) {
    out.Add(
        {.time = snapshot.time, .value = step - 1, .track = snapshot.thread, .name = loss_name_, .kind = Kind::kLoss});
  }
  if (!ended_) return;
  Event& frame = ended_->frame;
  frame.id = number + 1;
  // If the gap fits inside the tick, its start may be an earlier tick's, and its duration that of several.
  if (step > 1 && ended_->spans_blocks && frame.value > (snapshot.time - previous.time) / step) {
    frame.time = frame.End();
    frame.value = 0;
    frame.flags = kNoDuration;
  }
  ReleaseEnded(out);
}

void Ticks::ReleaseEnded(Batch& out) {
  if (ended_) out.Add(ended_->frame, ended_->args);
  ended_.reset();
}

// A sound capture may end inside a tick, so a start with no end is no defect.
void Ticks::Finish(Batch& out) {
  ReleaseEnded(out);
  if (started_)
    out.Add({.time = started_->time, .track = started_->thread, .name = start_name_, .kind = Kind::kInstant});
  started_.reset();
}

}  // namespace ludus::trace::typhon
