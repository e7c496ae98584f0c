#include "libtrace/analysis/frames/frame_work.hpp"

#include <algorithm>

#include "libtrace/base/dense_index.hpp"

namespace ludus::trace {

// A group's place may be left over from any other frame; it counts only if the row there is the group's. Whether a
// group is new cannot be predicted, so no branch depends on it.
void FrameWork::AddUp(Places& places) {
  std::uint32_t kept = 0;
  Row* const rows = rows_.data();
  for (const Row& noted : rows_) {
    const std::uint32_t group = noted.group;
    const Work note{noted.work.count, noted.work.total_ns, noted.work.self_ns};
    rows[kept] = {group, {}};
    std::uint32_t& place = GrowTo(places, group);
    const std::uint32_t guess = std::min(place, kept);
    place = kept + ((guess - kept) & (0U - static_cast<std::uint32_t>(rows[guess].group == group)));
    Work& work = rows[place].work;
    kept += static_cast<std::uint32_t>(place == kept);
    work.count += note.count;
    if (__builtin_add_overflow(work.total_ns, note.total_ns, &work.total_ns)) work.total_ns = INT64_MAX;
    if (__builtin_add_overflow(work.self_ns, note.self_ns, &work.self_ns)) work.self_ns = INT64_MAX;
  }
  rows_.resize(kept);
  crowded_at_ = std::max(kFewestToCrowd, 2 * rows_.size());
}

void FrameWork::Clear() {
  rows_.clear();
  crowded_at_ = kFewestToCrowd;
}

void FrameWork::SortByGroup() { std::ranges::sort(rows_, {}, &Row::group); }

const FrameWork::Work* FrameWork::Find(std::uint32_t group) const {
  const auto found = std::ranges::lower_bound(rows_, group, {}, &Row::group);
  return found != rows_.end() && found->group == group ? &found->work : nullptr;
}

}  // namespace ludus::trace
