#include "libtrace/record/probes/frame_source.hpp"

#include <algorithm>

#include "libtrace/target/shared/frame_hooks.hpp"

namespace ludus::trace {

FrameSource::FrameSource(Trace& trace, Run& run, const FrameSource* rival)
    : trace_(trace),
      run_(run),
      category_(trace.strings.Intern(frames::kCategory)),
      choice_(rival != nullptr ? rival->choice_ : std::make_shared<Choice>()) {}

void FrameSource::Filter(Batch& batch, std::size_t first) {
  std::size_t kept = first;
  for (std::size_t index = first; index < batch.events.size(); ++index) {
    Event event = batch.events[index];
    has_presented_ = has_presented_ || event.category == category_;
    if (event.category == category_ && event.kind == Kind::kInstant) {
      Note("frame times of each window",
           "the program presents to several windows, and each present ends a frame; close all but one");
    }
    if (event.kind == Kind::kFrameMark || event.kind == Kind::kFrame) {
      if (!has_presented_) {
        JudgeOwnFrame(event);
      } else if (!KeepsMarkOfPresent(event)) {
        continue;
      }
    }
    batch.events[kept++] = event;
  }
  batch.events.resize(kept);
  if (first_mark_ && choice_->winner == Winner::kPresents) {
    batch.events.insert(batch.events.begin() + static_cast<std::ptrdiff_t>(first), *first_mark_);
    first_mark_.reset();
  }
}

bool FrameSource::KeepsMarkOfPresent(const Event& mark) {
  if (choice_->winner == Winner::kOwnMarks) {
    Note("frames at presents", "the program marks its own frames, which are kept instead");
    return false;
  }
  const bool has_rival = choice_.use_count() > 1;
  if (choice_->winner == Winner::kUndecided && has_rival && !first_mark_) {
    first_mark_ = mark;
    return false;
  }
  choice_->winner = Winner::kPresents;
  return true;
}

void FrameSource::JudgeOwnFrame(Event& frame) {
  if (choice_->winner != Winner::kPresents) {
    choice_->winner = Winner::kOwnMarks;
    return;
  }
  Note("the program's own frames",
       "it presented before it marked any, so presents are its frames and its marks are instants; to keep them, leave "
       "out --hook-frames");
  if (frame.kind == Kind::kFrameMark) frame.name = trace_.strings.Intern("frame mark");
  frame.kind = Kind::kInstant;
  frame.id = 0;
  frame.value = 0;
  frame.flags &= ~unsigned{kNoDuration};
}

void FrameSource::Note(const char* what, const char* why) {
  const auto is_same = [&](const Unavailable& known) { return known.name == what; };
  if (std::ranges::none_of(run_.unavailable, is_same)) run_.unavailable.push_back({what, why});
}

}  // namespace ludus::trace
