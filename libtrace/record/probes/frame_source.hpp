#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "libtrace/model/trace.hpp"

namespace ludus::trace {

// Under --hook-frames, a process that links the probe has two: its own, and that of the hooks. Only one may give the
// process its frames, or each would count twice. The program's own does, unless ten presents come before its first
// mark. A few may come from a window that is being set up.
//
// This is one probe's part in that choice.
class FrameSource {
 public:
  // `rival` is another probe of the same process, if there is one.
  FrameSource(Trace& trace, Run& run, const FrameSource* rival);

  // Goes over what this probe has just added to the batch, from that index on. `has_stopped` if it records no more.
  void Filter(Batch& batch, std::size_t first, bool has_stopped);

  [[nodiscard]] bool HasPresented() const { return has_presented_; }
  [[nodiscard]] bool IsOverruled() const {
    return choice_->winner == (has_presented_ ? Winner::kOwnMarks : Winner::kPresents);
  }

 private:
  enum class Winner : std::uint8_t { kUndecided, kOwnMarks, kPresents };
  struct Choice {
    Winner winner = Winner::kUndecided;
  };

  void ReleaseMarksOfPresents(Batch& batch, bool has_stopped);
  void JudgeOwnFrame(Event& frame);
  void Note(const char* what, const char* why);

  Trace& trace_;
  Run& run_;
  StringId category_;
  std::shared_ptr<Choice> choice_;        // Of the whole process.
  std::vector<Event> marks_of_presents_;  // Held back until the choice is made.
  bool has_presented_ = false;
};

}  // namespace ludus::trace
