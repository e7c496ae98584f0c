#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "libtrace/model/trace.hpp"

namespace ludus::trace {

// Under --hook-frames, a process that links the probe has two: its own, and that of the hooks. Only one may give the
// process its frames, or each would count twice. The program's own does, unless two presents come before its first
// mark.
//
// This is one probe's part in that choice.
class FrameSource {
 public:
  // `rival` is another probe of the same process, if there is one.
  FrameSource(Trace& trace, Run& run, const FrameSource* rival);

  // Goes over what this probe has just added to the batch, from that index on.
  void Filter(Batch& batch, std::size_t first);

  [[nodiscard]] bool HasPresented() const { return has_presented_; }
  [[nodiscard]] bool IsOverruled() const {
    return choice_->winner == (has_presented_ ? Winner::kOwnMarks : Winner::kPresents);
  }

 private:
  enum class Winner : std::uint8_t { kUndecided, kOwnMarks, kPresents };
  struct Choice {
    Winner winner = Winner::kUndecided;
  };

  bool KeepsMarkOfPresent(const Event& mark);
  void JudgeOwnFrame(Event& frame);
  void Note(const char* what, const char* why);

  Trace& trace_;
  Run& run_;
  StringId category_;
  std::shared_ptr<Choice> choice_;   // Of the whole process.
  std::optional<Event> first_mark_;  // Held back until the choice is made.
  bool has_presented_ = false;
};

}  // namespace ludus::trace
