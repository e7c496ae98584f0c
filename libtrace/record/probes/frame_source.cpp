#include "libtrace/record/probes/frame_source.hpp"

#include <algorithm>

#include "libtrace/model/presents.hpp"
#include "libtrace/target/shared/frame_hooks.hpp"

namespace ludus::trace {

static_assert(kPresentCategory == frames::kCategory);

FrameSource::FrameSource(Trace& trace, Run& run, const FrameSource* rival)
    : trace_(trace),
      run_(run),
      category_(trace.strings.Intern(kPresentCategory)),
      choice_(rival != nullptr ? rival->choice_ : std::make_shared<Choice>()) {}

void FrameSource::Filter(Batch& batch, std::size_t first, bool has_stopped) {
  std::size_t kept = first;
  for (std::size_t index = first; index < batch.events.size(); ++index) {
    Event event = batch.events[index];
    has_presented_ = has_presented_ || event.category == category_;
    if (event.category == category_ && event.kind == Kind::kInstant) {
      Note("frame times of each window",
           "the program presents to several windows, and each present ends a frame; close all but one");
    }
    const bool is_frame = event.kind == Kind::kFrameMark || event.kind == Kind::kFrame;
    if (is_frame && !has_presented_) JudgeOwnFrame(event);
    if (is_frame && has_presented_) {
      marks_of_presents_.push_back(event);
    } else {
      batch.events[kept++] = event;
    }
  }
  batch.events.resize(kept);
  if (!marks_of_presents_.empty()) ReleaseMarksOfPresents(batch, has_stopped);
}

void FrameSource::ReleaseMarksOfPresents(Batch& batch, bool has_stopped) {
  constexpr std::size_t kPresentsThatDecide = 10;
  if (choice_->winner == Winner::kOwnMarks) {
    Note(kFramesAtPresents, "the program marks its own frames, which are kept instead");
  } else {
    const bool is_contested = choice_->winner == Winner::kUndecided && choice_.use_count() > 1;
    if (is_contested && !has_stopped && marks_of_presents_.size() < kPresentsThatDecide) return;
    choice_->winner = Winner::kPresents;
    batch.events.insert(batch.events.end(), marks_of_presents_.begin(), marks_of_presents_.end());
  }
  marks_of_presents_.clear();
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
