#include "libtrace/analysis/frames/frame.hpp"

#include <algorithm>
#include <utility>

namespace ludus::trace {

const Frame::Work* Frame::WorkOf(std::uint32_t group) const {
  const auto found = std::ranges::lower_bound(work, group, {}, &Work::group);
  return found != work.end() && found->group == group ? &*found : nullptr;
}

bool Slower(const Frame& first, const Frame& second) {
  return first.duration != second.duration ? first.duration > second.duration : first.sequence < second.sequence;
}

std::span<const Frame::Work> WorkAdder::Sum(std::span<const Frame::Work> earlier, std::span<const ClosedSpan> spans) {
  GrowTo(rows_, earlier.size() + spans.size());
  Frame::Work* const rows = rows_.data();
  std::uint32_t used = 0;
  for (const Frame::Work& row : earlier) {
    GrowTo(places_, row.group) = used;
    rows[used++] = row;
  }
  for (const ClosedSpan& span : spans) {
    // The group's place counts only if the row there is still its own. Otherwise it takes the blank row at the end.
    rows[used] = {.group = span.group};
    std::uint32_t& place = GrowTo(places_, span.group);
    const std::uint32_t guess = std::min(place, used);
    place = used + ((guess - used) & (0U - static_cast<std::uint32_t>(rows[guess].group == span.group)));
    Frame::Work& row = rows[place];
    used += static_cast<std::uint32_t>(place == used);
    ++row.count;
    if (__builtin_add_overflow(row.total_ns, span.duration_ns, &row.total_ns)) row.total_ns = INT64_MAX;
    if (__builtin_add_overflow(row.self_ns, span.self_ns, &row.self_ns)) row.self_ns = INT64_MAX;
  }
  return {rows, used};
}

void WorkAdder::Store(std::span<const Frame::Work> sum, std::span<const ClosedSpan> spans, Frame& frame) const {
  frame.work.assign(sum.begin(), sum.end());
  frame.placements.resize(sum.size());
  for (const ClosedSpan& span : spans) {
    Frame::Placement& placement = frame.placements[places_[span.group]];
    if (span.Track() == frame.thread) {
      placement.own_thread_ns += static_cast<std::uint64_t>(span.self_ns);
    } else if (std::pair(span.self_ns, span.Track()) > std::pair(placement.longest_elsewhere_ns, placement.elsewhere)) {
      placement.longest_elsewhere_ns = span.self_ns;
      placement.elsewhere = span.Track();
    }
  }
}

}  // namespace ludus::trace
