#include "libtrace/analysis/span_selection.hpp"

#include <algorithm>

#include "libtrace/analysis/frames/frame.hpp"

namespace ludus::trace {
namespace {

using ChosenSpan = SpanSelection::Span;

// A frame is known to be over only after a whole batch, so its spans must be remembered for longer than that.
constexpr std::size_t kMostRecent = 1U << 16U;
constexpr std::size_t kPartsForFrame = 8;

// Of two as long, the earlier. So a span is chosen before any inside it.
bool IsLonger(const ChosenSpan& first, const ChosenSpan& second) {
  return first.duration != second.duration ? first.duration > second.duration : first.number < second.number;
}

std::vector<ChosenSpan> LongestOf(std::vector<ChosenSpan> spans, std::size_t most) {
  if (spans.size() <= most) return spans;
  std::nth_element(spans.begin(), spans.begin() + static_cast<std::ptrdiff_t>(most), spans.end(), IsLonger);
  spans.resize(most);
  return spans;
}

}  // namespace

void SpanSelection::Add(Span span) {
  span.number = count_++;
  if (recent_.size() == kMostRecent) recent_.pop_front();
  recent_.push_back(span);
  if (longest_.size() == kMostLongest) {
    if (!IsLonger(span, longest_.front())) return;
    std::pop_heap(longest_.begin(), longest_.end(), IsLonger);
    longest_.pop_back();
  }
  longest_.push_back(span);
  std::push_heap(longest_.begin(), longest_.end(), IsLonger);
}

void SpanSelection::AddFrame(std::uint64_t begin, std::uint64_t duration) {
  const auto place = std::ranges::upper_bound(slow_frames_, duration, std::greater(), &SlowFrame::duration);
  if (place - slow_frames_.begin() == kWorstFramesShown) return;
  const std::uint64_t lead = std::min(begin, duration / 2);
  std::vector<Span> around;
  for (auto span = std::ranges::lower_bound(recent_, begin - lead, {}, &Span::begin);
       span != recent_.end() && span->begin - (begin - lead) <= lead + duration; ++span) {
    around.push_back(*span);
  }
  slow_frames_.insert(place, {duration, LongestOf(std::move(around), kMostLongest / kPartsForFrame)});
  if (slow_frames_.size() > kWorstFramesShown) slow_frames_.pop_back();
}

std::vector<ChosenSpan> SpanSelection::Chosen(std::size_t most) const {
  std::vector<Span> chosen = LongestOf(longest_, most);
  for (const SlowFrame& frame : slow_frames_) {
    for (const Span& span : LongestOf(frame.spans, most / kPartsForFrame)) chosen.push_back(span);
  }
  std::ranges::sort(chosen, {}, &Span::number);
  const auto is_same = [](const Span& first, const Span& second) { return first.number == second.number; };
  chosen.erase(std::unique(chosen.begin(), chosen.end(), is_same), chosen.end());
  return chosen;
}

}  // namespace ludus::trace
