#pragma once

#include <cstdint>
#include <optional>

#include "libtrace/model/trace.hpp"

namespace ludus::trace {

// From `start` up to but not including `end`, both counted from the first event of a run.
struct Window {
  std::optional<std::int64_t> start;
  std::optional<std::int64_t> end;

  [[nodiscard]] bool Any() const { return start || end; }
  [[nodiscard]] std::int64_t StartAfter(std::int64_t first_time) const;
  [[nodiscard]] std::int64_t EndAfter(std::int64_t first_time) const;
};

// True of what bears on all later time: a span that never ends, or a capacity, which is sent once.
inline bool LastsForever(const Event& event, const Trace& trace) {
  return event.kind == Kind::kUnfinished ||
         (event.kind == Kind::kCounter && trace.Info(event.track).behaviour == Behaviour::kCapacity);
}

// Cuts the ordered events of one run to a window. A span that crosses an edge is clipped to it and flagged.
//
// Clipping makes spans begin together, at the window's start. With `ties_unordered`, frames and spans that begin at one
// time may also come in any order, since the cuts by frame add some. All leave in order.
class WindowCut {
 public:
  WindowCut(const Trace& trace, const Window& window, std::int64_t first_time, bool ties_unordered)
      : trace_(trace),
        start_(window.StartAfter(first_time)),
        end_(window.EndAfter(first_time)),
        ties_unordered_(ties_unordered) {}

  void Add(const Event& event, std::string_view text, Batch& out);
  // For an event that is in no window. Its time only gives it a place in the order.
  void AddTimeless(const Event& event, std::string_view text, Batch& out);
  // At the end of the run.
  void Finish(Batch& out);

 private:
  void Hold(const Event& event, std::string_view text);
  void Emit(Event event, std::string_view text, Batch& out) const;

  const Trace& trace_;
  std::int64_t start_;
  std::int64_t end_;
  bool ties_unordered_;
  Batch held_;  // What begins at one time, until the order among those is known.
  std::int64_t held_time_ = INT64_MIN;
};

}  // namespace ludus::trace
