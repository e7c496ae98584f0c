#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libtrace/model/stream.hpp"
#include "libtrace/order/frame_clock.hpp"
#include "libtrace/transform/inline_folder.hpp"
#include "libtrace/transform/selectors.hpp"
#include "libtrace/transform/window.hpp"

namespace ludus::trace {

// The part of a trace that the user wants.
struct Cuts {
  Window window;
  // Whatever begins in the frames from `first_frame` up to but not including `end_frame`.
  std::optional<std::uint64_t> first_frame;
  std::optional<std::uint64_t> end_frame;
  std::vector<std::string> threads;  // Globs.
  std::vector<std::string> names;
  std::int64_t min_duration = 0;
  // Spans of this name become the frames, in place of any that the trace has.
  std::string frame_span;
  // Only stack samples of the type with this name, or NAME/UNIT, are kept, with only that weight.
  std::string weight{};
  std::vector<std::string> excluded_names{};
  bool no_inline = false;  // Stacks lose their inlined frames.

  [[nodiscard]] bool ByFrame() const { return first_frame || end_frame; }
  [[nodiscard]] bool Any() const {
    return window.Any() || ByFrame() || !threads.empty() || !names.empty() || min_duration > 0 || !frame_span.empty() ||
           !weight.empty() || !excluded_names.empty() || no_inline;
  }
};

// Applies cuts to an ordered source. Frames and losses are kept whatever the thread and name, since they give the rest
// its meaning. So are the states of the threads that are kept.
class Cutter final : public Source {
 public:
  Cutter(Source& ordered, Trace& trace, Cuts cuts);

  bool Next(Batch& batch) override;

 private:
  struct RunState {
    std::uint32_t run;
    FrameClock clock;
    DenseMap<std::uint64_t, std::uint64_t> current_frames{};  // By process.
    DenseIndex<std::uint64_t> with_gpu_frames{};              // Processes whose passes say which frame they are in.
    std::optional<WindowCut> window{};
    std::int64_t first_time = 0;
    // From outside the chosen frames, waiting for a sample that they may bound.
    DenseMap<std::uint64_t, Event> capacities{};
    DenseMap<std::uint64_t, Event> states{};  // By thread: its latest state from outside the chosen frames.
  };

  void Cut(const Event& event, std::string_view text, Batch& out);
  void NoteKept(const Batch& kept);
  void CutWeights(const Event& sample, std::string_view text, Batch& out);
  void StartWindow(const Event& event);
  [[nodiscard]] bool OutsideWindow(const Event& event) const;
  void KeepTimeless(const Event& event, std::string_view text, Batch& out);
  void Keep(const Event& event, std::string_view text, Batch& out);
  void ResumeStates(std::int64_t time, Batch& out);
  bool InChosenFrames(const Event& event, std::string_view text);
  bool Chosen(const Event& event);
  bool ChosenByName(const Event& event);
  void ReportUnusedCuts();
  void CheckFramesWereFound() const;
  void CheckWeightWasFound();

  Source& source_;
  Trace& trace_;
  Cuts cuts_;
  StringId frame_span_;
  bool saw_frame_ = false;
  bool saw_weight_ = false;
  bool any_sample_kept_ = false;  // Only under --weight.
  Batch incoming_;
  bool has_incoming_ = false;
  bool ended_ = false;
  std::optional<RunState> state_;
  bool any_timed_came_ = false;
  bool any_in_window_ = false;
  bool any_timed_kept_ = false;
  InlineFolder inline_folder_{trace_};
  ThreadSelector threads_{"--thread", cuts_.threads};
  NameSelector names_{"--match", cuts_.names};
  NameSelector excluded_{"--exclude", cuts_.excluded_names};
};

}  // namespace ludus::trace
