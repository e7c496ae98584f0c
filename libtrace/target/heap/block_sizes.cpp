#include "libtrace/target/heap/block_sizes.hpp"

#include <sys/mman.h>

#include <utility>

#include "libtrace/target/shared/control.hpp"

namespace ludus::heap {
namespace {

// A large block spans many entries. The first is kLarge, and the next few hold its size in marked pieces.
constexpr BlockSizes::Entry kLarge = 0xFFFF;
constexpr BlockSizes::Entry kPiece = 0x8000;
constexpr unsigned kPieceBits = 14;
constexpr unsigned kPieces = 4;

}  // namespace

bool KeepFromChildren(void* memory, std::size_t size) {
  madvise(memory, size, MADV_NOHUGEPAGE);  // Few of its pages will be touched.
  return madvise(memory, size, MADV_WIPEONFORK) == 0;
}

BlockSizes::Entry* BlockSizes::Find(const void* block, bool make) {
  constexpr std::size_t kLeafBytes = (kLeafSpan / kGranule + kPieces) * sizeof(Entry);
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  if (address % 8 != 0) return nullptr;
  const std::atomic_ref slot(leaves_[address / 8 % 2][address / kLeafSpan % kLeaves]);
  const std::size_t place = address % kLeafSpan / kGranule;
  Entry* leaf = slot.load();
  if (leaf != nullptr) return leaf + place;
  if (!make) return nullptr;
  const probe::KeepErrno keep_errno;
  void* const memory =
      mmap(nullptr, kLeafBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  KeepFromChildren(memory, kLeafBytes);
  if (!slot.compare_exchange_strong(leaf, static_cast<Entry*>(memory))) munmap(memory, kLeafBytes);
  return slot.load() + place;
}

bool BlockSizes::Put(const void* block, std::size_t size) {
  Entry* const entry = Find(block, true);
  if (entry == nullptr) return false;
  *entry = size <= kMostSmallSize ? static_cast<Entry>(kSmall + size) : kLarge;
  for (unsigned piece = 1; *entry == kLarge && piece <= kPieces; ++piece, size >>= kPieceBits)
    entry[piece] = static_cast<Entry>(kPiece | size % (1U << kPieceBits));
  return true;
}

std::optional<std::size_t> BlockSizes::Take(const void* block) {
  Entry* const entry = Find(block, false);
  if (entry == nullptr || *entry <= kVacant) return std::nullopt;
  const Entry first = std::exchange(*entry, kVacant);
  if (first < kPiece) return first - kSmall;
  if (first != kLarge) return std::nullopt;  // Left by a block that was freed behind our back.
  std::size_t size = 0;
  for (unsigned piece = kPieces; piece > 0; --piece)
    size = size << kPieceBits | std::exchange(entry[piece], 0) % (1U << kPieceBits);
  return size;
}

}  // namespace ludus::heap
