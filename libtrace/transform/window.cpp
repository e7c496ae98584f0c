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
  if (event.time > start_) {
    Finish(out);
    Emit(event, text, out);
  } else if (event.time == start_) {
    // Only frames and spans can come before a clipped span.
    if (event.kind > Kind::kSpan) Finish(out);
    if (any_earlier_) {
      at_start_.Add(event, text);
    } else {
      Emit(event, text, out);
    }
  } else if ((event.kind == Kind::kSpan && event.End() > start_) || LastsForever(event, trace_)) {
    Event clipped = event;
    clipped.time = start_;
    if (event.kind != Kind::kCounter) {
      clipped.value = std::max(SaturatingAdd(event.time, event.value), start_) - start_;
      clipped.flags |= kClipped;
    }
    at_start_.Add(clipped, text);
    any_earlier_ = true;
    kOpenSpanLimit.Check(at_start_.events.size());
  }
}

void WindowCut::Finish(Batch& out) {
  if (!any_earlier_) return;
  std::stable_sort(at_start_.events.begin(), at_start_.events.end(), [](Event first, const Event& second) {
    first.position = second.position;  // Spans that now tie keep the order that they came in: outermost first.
    return InTimeOrder(first, second);
  });
  for (const Event& event : at_start_.events) Emit(event, at_start_.TextOf(event), out);
  at_start_.Clear();
  any_earlier_ = false;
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
