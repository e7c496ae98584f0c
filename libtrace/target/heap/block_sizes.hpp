#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

// The size that was asked for each live block, by its address.
//
// Sizes are kept beside the heap, not in it, so the allocator sees the very requests that the program made, and a
// block that we never saw is known as such. Every 16 bytes of address have a 16-bit entry, which only the owner of a
// block that starts there touches: so there are no locks.
//
// The entries are in a tree of small tables, each mapped when a block first needs it. One large table would cost no
// more memory, but its address space would count against mlockall and ulimit -v.

namespace ludus::heap {

class BlockSizes {
 public:
  // Zero where no block has been, kVacant where one has, else kSmall plus its size; or see Put.
  using Entry = std::uint16_t;
  static constexpr Entry kVacant = 1;
  static constexpr Entry kSmall = 2;
  static constexpr std::size_t kMostSmallSize = 0x7FFF - kSmall;
  static constexpr Entry kSampled = 0xFFFE;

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
    const auto address = reinterpret_cast<std::uintptr_t>(block);
    Entry* const entry = address % kGranule == 0 && block != nullptr ? Find(block) : nullptr;
    if (entry == nullptr) return false;
    window.start_ = address - address % kLeafSpan;
    window.leaf_ = reinterpret_cast<char*>(entry - address % kLeafSpan / kGranule);
    return true;
  }

  // Null if no block has been put near this one.
  [[gnu::always_inline]] Entry* Find(const void* block) const {
    const auto address = reinterpret_cast<std::uintptr_t>(block);
    Branch* const branch = std::atomic_ref(BranchOf(address)).load(std::memory_order_relaxed);
    if (branch == nullptr || address % 8 != 0) [[unlikely]] {
      return nullptr;
    }
    Entry* const leaf = std::atomic_ref(LeafOf(*branch, address)).load(std::memory_order_relaxed);
    return leaf != nullptr ? leaf + address % kLeafSpan / kGranule : nullptr;
  }

  enum class Outcome : std::uint8_t {
    kKept,
    kNoMemory,
    kOverlaps,  // It is kept, in the place of a block that must have been freed unseen.
  };
  Outcome Put(const void* block, std::size_t size);
  // Forgets a block, and gives its size if it was known.
  std::optional<std::size_t> Take(const void* block);
  // The size of a sampled block is kept elsewhere. The mark sends its free down the slow path.
  void MarkSampled(const void* block) {
    Take(block);
    if (Entry* const entry = Find(block)) *entry = kSampled;
  }
  // For a block that is not counted, so that its free is not taken for that of a block which we missed.
  void Acknowledge(const void* block);

 private:
  static constexpr std::size_t kGranule = 16;
  static constexpr std::size_t kLeafSpan = 4U << 20U;
  static constexpr std::size_t kLeaves = 1U << 14U;
  static constexpr std::size_t kBranches = 1U << 12U;  // Enough for 48 bits of address. Any above those are a tag.
  using Branch = std::array<Entry*, kLeaves>;

  [[gnu::always_inline]] Branch*& BranchOf(std::uintptr_t address) const {
    return branches_[address / kLeafSpan / kLeaves % kBranches][address / 8 % 2];
  }
  static Entry*& LeafOf(Branch& branch, std::uintptr_t address) { return branch[address / kLeafSpan % kLeaves]; }
  Entry* FindOrMake(const void* block);

  // The second of each pair is for addresses of 8 more than a multiple of 16, which some allocators give to tiny
  // blocks.
  mutable std::array<std::array<Branch*, 2>, kBranches> branches_{};
};

// A forked child is to find this memory zeroed. False if the kernel cannot do that.
bool KeepFromChildren(void* memory, std::size_t size);

}  // namespace ludus::heap
