#pragma once

#include <sys/mman.h>

#include <optional>
#include <utility>

#include "libtrace/target/shared/control.hpp"

namespace ludus::tracy {

// The sizes of live blocks, by address. The address may be any number, since a pool need not be of this process's
// memory. It is called from inside allocators, so it maps its own memory.
class BlockTable {
 public:
  // The block must not be there. False if there is no memory.
  bool Add(std::uint64_t address, std::uint64_t size) {
    if (4 * (count_ + 1) > 3 * capacity_ && !Grow()) return false;
    slots_[PlaceOf(address)] = {address, std::min(size, UINT64_MAX - 1) + 1};
    ++count_;
    return true;
  }

  // Gives its size.
  std::optional<std::uint64_t> Remove(std::uint64_t address) {
    if (count_ == 0) return std::nullopt;
    std::size_t hole = PlaceOf(address);
    if (slots_[hole].IsEmpty()) return std::nullopt;
    const std::uint64_t size = slots_[hole].size_plus_one - 1;
    // Later blocks of the same cluster move up, unless that would put them before their first place.
    for (std::size_t next = Wrap(hole + 1); !slots_[next].IsEmpty(); next = Wrap(next + 1)) {
      if (Wrap(next - FirstPlace(slots_[next].address)) >= Wrap(next - hole))
        slots_[std::exchange(hole, next)] = slots_[next];
    }
    slots_[hole] = {};
    --count_;
    return size;
  }

  // Passes on each size.
  template <class Use>
  void RemoveAll(Use use) {
    for (Slot* slot = slots_; count_ > 0; ++slot) {
      if (slot->IsEmpty()) continue;
      use(std::exchange(*slot, {}).size_plus_one - 1);
      --count_;
    }
  }

 private:
  struct Slot {
    std::uint64_t address;
    std::uint64_t size_plus_one;

    [[nodiscard]] bool IsEmpty() const { return size_plus_one == 0; }
  };

  [[nodiscard]] std::size_t Wrap(std::size_t place) const { return place & (capacity_ - 1); }
  [[nodiscard]] std::size_t FirstPlace(std::uint64_t address) const {
    return address * 0x9E3779B97F4A7C15U >> (__builtin_clzll(capacity_) + 1);
  }
  [[nodiscard]] std::size_t PlaceOf(std::uint64_t address) const {
    std::size_t place = FirstPlace(address);
    while (!slots_[place].IsEmpty() && slots_[place].address != address) place = Wrap(place + 1);
    return place;
  }

  bool Grow() {
    const probe::KeepErrno keep_errno;
    const std::size_t capacity = std::max<std::size_t>(256, 2 * capacity_);
    void* const memory =
        mmap(nullptr, capacity * sizeof(Slot), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return false;
    Slot* const old = std::exchange(slots_, static_cast<Slot*>(memory));
    const std::size_t old_capacity = std::exchange(capacity_, capacity);
    for (std::size_t place = 0; place < old_capacity; ++place) {
      if (!old[place].IsEmpty()) slots_[PlaceOf(old[place].address)] = old[place];
    }
    if (old != nullptr) munmap(old, old_capacity * sizeof(Slot));
    return true;
  }

  Slot* slots_ = nullptr;
  std::size_t capacity_ = 0;
  std::size_t count_ = 0;
};

}  // namespace ludus::tracy
