#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "libtrace/model/event.hpp"

namespace ludus::trace {

// Sorts events that are in memory by InTimeOrder, without moving them. Reusable, so that its arrays are.
class alignas(kCacheLine) TimeSort {
 public:
  void Sort(std::span<const Event> events);

  // The index of the event that comes at this place.
  [[nodiscard]] std::uint32_t operator[](std::size_t place) const {
    return static_cast<std::uint32_t>(keys_[place] & index_mask_);
  }

 private:
  void RadixSort(unsigned low_bit, unsigned bits);

  std::vector<std::uint64_t> keys_;
  std::vector<std::uint64_t> spare_;
  std::uint64_t index_mask_ = 0;
};

}  // namespace ludus::trace
