#include "converters/perf_data/round_sorter.hpp"

#include <algorithm>

namespace ludus::trace::perf_data {

void RoundSorter::Add(const Record& record, std::uint64_t time) {
  constexpr std::size_t kMostInRound = 1U << 21U;
  Round& round = rounds_.at(filling_);
  const bool spills = round.bytes.size() + record.bytes.size() > memory_per_round_;
  entries_.push_back({time, record.offset, spills ? round.spilled.size() : round.bytes.size(),
                      static_cast<std::uint16_t>(record.bytes.size()), filling_, spills});
  if (spills) {
    round.spilled.Append(record.bytes);
  } else {
    round.bytes += record.bytes;
  }
  newest_ = std::max(newest_, time);
  if (++round.count < kMostInRound) return;
  ++rounds_cut_;
  EndRound();
}

void RoundSorter::Release(std::uint64_t until) {
  const auto earlier = [](const Entry& first, const Entry& second) { return first.time < second.time; };
  if (!std::is_sorted(entries_.begin(), entries_.end(), earlier))
    std::stable_sort(entries_.begin(), entries_.end(), earlier);
  const auto is_due = [&](const Entry& entry) { return entry.time <= until; };
  due_ = static_cast<std::size_t>(std::partition_point(entries_.begin(), entries_.end(), is_due) - entries_.begin());
  is_releasing_ = true;
}

std::optional<RoundSorter::Timed> RoundSorter::Take() {
  if (taken_ < due_) {
    const Entry& entry = entries_[taken_++];
    const Round& round = rounds_.at(entry.round);
    if (!entry.is_spilled) return Timed{{{round.bytes.data() + entry.place, entry.size}, entry.offset}, entry.time};
    read_back_.resize(entry.size);
    round.spilled.ReadAt(entry.place, read_back_.data(), entry.size);
    return Timed{{read_back_, entry.offset}, entry.time};
  }
  if (!std::exchange(is_releasing_, false)) return std::nullopt;
  entries_.erase(entries_.begin(), entries_.begin() + static_cast<std::ptrdiff_t>(due_));
  taken_ = due_ = 0;
  filling_ = filling_ == 0 ? 1 : 0;
  Round& emptied = rounds_.at(filling_);
  emptied.bytes.clear();
  emptied.spilled = {};
  emptied.count = 0;
  return std::nullopt;
}

}  // namespace ludus::trace::perf_data
