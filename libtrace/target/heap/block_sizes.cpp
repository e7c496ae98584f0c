#include "libtrace/target/heap/block_sizes.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "libtrace/target/shared/control.hpp"

namespace ludus::heap {
namespace {

// A large block spans many entries. The first is kLarge, and the next few hold its size in marked pieces.
constexpr BlockSizes::Entry kLarge = 0xFFFF;
constexpr BlockSizes::Entry kPiece = 0x8000;
constexpr unsigned kPieceBits = 14;
constexpr unsigned kPieces = 4;

// What a slot of the tree points to, made if need be. Null if there is no memory for it.
template <class Table>
Table* TableAt(Table*& place, std::size_t bytes) {
  const std::atomic_ref slot(place);
  Table* table = slot.load();
  if (table != nullptr) return table;
  const probe::KeepErrno keep_errno;
  void* const memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  KeepFromChildren(memory, bytes);
  if (!slot.compare_exchange_strong(table, static_cast<Table*>(memory))) munmap(memory, bytes);
  return slot.load();
}

bool IsPiece(BlockSizes::Entry entry) { return entry >> kPieceBits == kPiece >> kPieceBits; }

}  // namespace

bool KeepFromChildren(void* memory, std::size_t size) {
  madvise(memory, size, MADV_NOHUGEPAGE);  // Few of its pages will be touched.
  return madvise(memory, size, MADV_WIPEONFORK) == 0;
}

BlockSizes::Entry* BlockSizes::FindOrMake(const void* block) {
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  if (Branch* const branch = TableAt(BranchOf(address), sizeof(Branch)))
    TableAt(LeafOf(*branch, address), (kLeafSpan / kGranule + kPieces) * sizeof(Entry));
  return Find(block);
}

BlockSizes::Outcome BlockSizes::Put(const void* block, std::size_t size) {
  Entry* const entry = FindOrMake(block);
  if (entry == nullptr) return Outcome::kNoMemory;
  const bool is_small = size <= kMostSmallSize;
  bool overlaps = std::exchange(*entry, is_small ? static_cast<Entry>(kSmall + size) : kLarge) > kVacant;
  for (unsigned piece = 1; !is_small && piece <= kPieces; ++piece, size >>= kPieceBits)
    overlaps |= std::exchange(entry[piece], static_cast<Entry>(kPiece | size % (1U << kPieceBits))) > kVacant;
  return overlaps ? Outcome::kOverlaps : Outcome::kKept;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes an entry.
std::optional<std::size_t> BlockSizes::Take(const void* block) {
  Entry* const entry = Find(block);
  if (entry == nullptr || *entry <= kVacant) return std::nullopt;
  const Entry first = std::exchange(*entry, kVacant);
  if (first < kPiece) return first - kSmall;
  // Otherwise these are the remains of a block that was freed unseen.
  if (first != kLarge || !std::all_of(entry + 1, entry + 1 + kPieces, IsPiece)) return std::nullopt;
  std::size_t size = 0;
  for (unsigned piece = kPieces; piece > 0; --piece)
    size = size << kPieceBits | std::exchange(entry[piece], kVacant) % (1U << kPieceBits);
  return size;
}

void BlockSizes::Acknowledge(const void* block) {
  if (Entry* const entry = FindOrMake(block); entry != nullptr && *entry == 0) *entry = kVacant;
}

}  // namespace ludus::heap
