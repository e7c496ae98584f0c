#include "libtrace/order/time_sort.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace ludus::trace {

// A key is the time above the index. Radix passes order the times; comparisons then settle the events that share
// one, and with them the low bits of a time too wide to fit.
void TimeSort::Sort(std::span<const Event> events) {
  keys_.resize(events.size());
  if (events.empty()) return;
  std::int64_t earliest = INT64_MAX;
  std::int64_t latest = INT64_MIN;
  for (std::size_t index = 0; index < events.size(); ++index) {
    const std::int64_t time = events[index].time;
    earliest = std::min(earliest, time);
    latest = std::max(latest, time);
    keys_[index] = static_cast<std::uint64_t>(time);
  }
  const auto since = [&](std::int64_t time) {
    return static_cast<std::uint64_t>(time) - static_cast<std::uint64_t>(earliest);
  };
  const auto index_bits = static_cast<unsigned>(std::bit_width(events.size()));
  const auto time_bits = static_cast<unsigned>(std::bit_width(since(latest)));
  const unsigned dropped = std::max(time_bits + index_bits, 64U) - 64;
  index_mask_ = (std::uint64_t{1} << index_bits) - 1;
  for (std::size_t index = 0; index < events.size(); ++index) {
    keys_[index] = since(static_cast<std::int64_t>(keys_[index])) >> dropped << index_bits | index;
  }
  if (!std::is_sorted(keys_.begin(), keys_.end())) RadixSort(index_bits, time_bits - dropped);

  const auto same_time = [&](std::uint64_t first, std::uint64_t second) { return (first ^ second) <= index_mask_; };
  const auto in_order = [&](std::uint64_t first, std::uint64_t second) {
    return InTimeOrder(events[first & index_mask_], events[second & index_mask_]);
  };
  for (auto tie = keys_.begin(); (tie = std::adjacent_find(tie, keys_.end(), same_time)) != keys_.end();) {
    const auto end = std::find_if_not(tie, keys_.end(), [&](std::uint64_t key) { return same_time(key, *tie); });
    if (!std::is_sorted(tie, end, in_order)) std::stable_sort(tie, end, in_order);
    tie = end;
  }
}

void TimeSort::RadixSort(unsigned low_bit, unsigned bits) {
  constexpr unsigned kWidestDigit = 11;
  const unsigned passes = (bits + kWidestDigit - 1) / kWidestDigit;
  const unsigned width = (bits + passes - 1) / passes;
  const std::uint64_t mask = (std::uint64_t{1} << width) - 1;
  spare_.resize(keys_.size());
  std::array<std::uint32_t, 1U << kWidestDigit> places;
  std::array<std::uint32_t, 1U << kWidestDigit> counts;  // Of the digit that is sorted next.
  std::fill_n(counts.begin(), mask + 1, 0);
  for (const std::uint64_t key : keys_) ++counts[key >> low_bit & mask];
  for (unsigned shift = low_bit; shift < low_bit + bits; shift += width) {
    std::uint32_t total = 0;
    for (std::uint64_t digit = 0; digit <= mask; ++digit) {
      places[digit] = total;
      total += std::exchange(counts[digit], 0);
    }
    std::uint64_t* const sorted = spare_.data();
    for (const std::uint64_t key : keys_) {
      sorted[places[key >> shift & mask]++] = key;
      ++counts[key >> shift >> width & mask];
    }
    keys_.swap(spare_);
  }
}

}  // namespace ludus::trace
