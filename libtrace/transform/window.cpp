#include "libtrace/transform/window.hpp"

#include <algorithm>

#include "libtrace/base/limits.hpp"

namespace ludus::trace {
namespace {

std::int64_t SaturatingAdd(std::int64_t time, std::int64_t offset) {
  return static_cast<std::int64_t>(std::clamp<Int128>(Int128{time} + offset, INT64_MIN, INT64_MAX));
}

}  // namespace

std::int64_t Window::StartAfter(std::int64_t first_time) const {
  return start ? SaturatingAdd(first_time, *start) : INT64_MIN;
}

std::int64_t Window::EndAfter(std::int64_t first_time) const {
  return end ? SaturatingAdd(first_time, *end) : INT64_MAX;
}

void WindowCut::Add(const Event& event, std::string_view text, Batch& out) {
  if (event.time >= start_) {
    // Whatever a cut adds is a frame or a span, or follows an event that is neither.
    const bool may_be_overtaken = event.kind <= Kind::kSpan && (ties_unordered_ || event.time == start_);
    if (event.time > held_time_ || !may_be_overtaken) Finish(out);
    may_be_overtaken ? Hold(event, text) : Emit(event, text, out);
  } else if ((event.kind == Kind::kSpan && event.End() > start_) || LastsForever(event, trace_)) {
    Event clipped = event;
    clipped.time = start_;
    if (event.kind != Kind::kCounter) {
      clipped.value = std::max(SaturatingAdd(event.time, event.value), start_) - start_;
      clipped.flags |= kClipped;
    }
    Hold(clipped, text);
  }
}

void WindowCut::AddTimeless(const Event& event, std::string_view text, Batch& out) {
  if (event.time >= held_time_) Finish(out);
  out.Add(event, text);
}

void WindowCut::Hold(const Event& event, std::string_view text) {
  held_.Add(event, text);
  held_time_ = event.time;
  kTiedSpanLimit.Check(held_.events.size());
}

void WindowCut::Finish(Batch& out) {
  if (held_.events.empty()) return;
  const auto comes_first = [](Event first, const Event& second) {
    first.position = second.position;  // Spans that now tie keep the order that they came in: outermost first.
    return InTimeOrder(first, second);
  };
  if (held_.events.size() > 1) std::stable_sort(held_.events.begin(), held_.events.end(), comes_first);
  for (const Event& event : held_.events) Emit(event, held_.TextOf(event), out);
  held_.Clear();
}

void WindowCut::Emit(Event event, std::string_view text, Batch& out) const {
  // A mark on the edge closes the last frame.
  if (event.time > end_ || (event.time == end_ && event.kind != Kind::kFrameMark && end_ != INT64_MAX)) return;
  if (event.End() > end_) {
    if (event.kind == Kind::kFrame) return;
    event.value = end_ - event.time;
    event.flags |= kClipped;
  }
  out.Add(event, text);
}

}  // namespace ludus::trace
