#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

// The size that was asked for each live block, by its address.
//
// Sizes are kept beside the heap, not in it, so the allocator sees the very requests that the program made, and a
// block that we never saw is known as such. Every 16 bytes of address have a 16-bit entry, which only the owner of a
// block that starts there touches: so there are no locks. Pages of entries cost nothing until they are written.

namespace ludus::heap {

class BlockSizes {
 public:
  // Zero where no block has been, kVacant where one has, else kSmall plus its size; or see Put.
  using Entry = std::uint16_t;
  static constexpr Entry kVacant = 1;
  static constexpr Entry kSmall = 2;
  static constexpr std::size_t kMostSmallSize = 0x7FFF - kSmall;

  // The entries of one stretch of addresses. A thread keeps the one that it used last, and mostly needs no other.
  class Window {
   public:
    // False unless it lies within, at a multiple of 16.
    [[gnu::always_inline]] bool Find(const void* block, Entry*& entry) const {
      const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(block) - start_;
      if ((offset & ~(kLeafSpan - kGranule)) != 0) [[unlikely]] {
        return false;
      }
      entry = reinterpret_cast<Entry*>(leaf_ + offset / (kGranule / sizeof(Entry)));
      return true;
    }

   private:
    friend BlockSizes;

    std::uintptr_t start_ = 1;  // Which no block is a multiple of 16 away from.
    char* leaf_ = nullptr;
  };

  // False if no block has been put near this one.
  bool MoveTo(const void* block, Window& window) const {
    const std::size_t slot = reinterpret_cast<std::uintptr_t>(block) / kLeafSpan;
    Entry* const leaf = slot < kLeaves ? std::atomic_ref(leaves_[0][slot]).load(std::memory_order_relaxed) : nullptr;
    if (leaf == nullptr) return false;
    window.start_ = slot * kLeafSpan;
    window.leaf_ = reinterpret_cast<char*>(leaf);
    return true;
  }

  // False if there is no memory for it.
  bool Put(const void* block, std::size_t size);
  // Forgets a block, and gives its size if it was known.
  std::optional<std::size_t> Take(const void* block);

 private:
  static constexpr std::size_t kGranule = 16;
  static constexpr std::size_t kLeafSpan = 1U << 28U;
  static constexpr std::size_t kLeaves = 1U << 20U;  // Enough for 48 bits of address. Any above those are a tag.

  Entry* Find(const void* block, bool make);

  // The second set is for addresses of 8 more than a multiple of 16, which some allocators give to tiny blocks.
  // Used through atomic_ref: clang would run two million constructors of atomics while it compiles, and give up.
  mutable std::array<std::array<Entry*, kLeaves>, 2> leaves_{};
};

// A forked child is to find this memory zeroed. False if the kernel cannot do that.
bool KeepFromChildren(void* memory, std::size_t size);

}  // namespace ludus::heap
