#include "libtrace/target/probe/region_views.hpp"

#include <sys/mman.h>

#include "libtrace/target/probe/process.hpp"

namespace ludus::probe {
namespace {

constexpr int kReadWrite = PROT_READ | PROT_WRITE;
constexpr std::size_t kDropBytesEach = kDropWords * sizeof(Word);
constexpr std::size_t kTallyBytesEach = kMostTallies * sizeof(Word);

}  // namespace

unsigned GrowingView::LevelFor(std::size_t bytes) const {
  unsigned level = 0;
  while (BytesAt(level) < lead_ + std::min(bytes, size_)) ++level;
  return level;
}

bool GrowingView::Open(int file, std::size_t offset, std::size_t size, std::size_t first_bytes) {
  const auto page = static_cast<std::size_t>(getpagesize());
  lead_ = offset % page;
  page_offset_ = offset - lead_;
  size_ = size;
  top_ = LevelFor(first_bytes);
  const std::size_t bytes = BytesAt(top_);
  // Memory without a file gets its size from its first mapping, which is then cut back.
  void* const memory = file >= 0
                           ? mmap(nullptr, bytes, kReadWrite, MAP_SHARED, file, static_cast<off_t>(page_offset_))
                           : mmap(nullptr, lead_ + size, kReadWrite, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return false;
  mappings_[top_] = static_cast<char*>(memory);
  const std::size_t kept = (bytes + page - 1) / page * page;
  if (file < 0 && kept < lead_ + size) munmap(mappings_[top_] + kept, lead_ + size - kept);
  return true;
}

void GrowingView::Close() {
  for (unsigned level = 0; level < mappings_.size(); ++level) {
    if (mappings_[level] != nullptr) munmap(mappings_[level], BytesAt(level));
  }
  *this = {};
}

// mremap works without the descriptor, which the program may have closed. But sandboxes and Valgrind may not allow it.
void* GrowingView::MapAgain(std::size_t bytes) const {
  if (const int file = RegionFile(); file >= 0) {
    void* const memory = mmap(nullptr, bytes, kReadWrite, MAP_SHARED, file, static_cast<off_t>(page_offset_));
    if (memory == MAP_FAILED || RegionFile() == file) return memory;
    munmap(memory, bytes);  // Another thread has just given that number to a file of the program's.
  }
  if (process.link.IsUnderUnknownFilter()) return MAP_FAILED;
  return mremap(start<char>() - lead_, 0, bytes, MREMAP_MAYMOVE);
}

bool GrowingView::Grow(std::size_t bytes) {
  const KeepErrno keep_errno;
  const unsigned level = LevelFor(bytes);
  void* const memory = MapAgain(BytesAt(level));
  if (memory == MAP_FAILED) return false;
  char* none = nullptr;
  if (!std::atomic_ref(mappings_[level]).compare_exchange_strong(none, static_cast<char*>(memory)))
    munmap(memory, BytesAt(level));
  for (unsigned top = Top(); top < level && !std::atomic_ref(top_).compare_exchange_weak(top, level);) {
  }
  return true;
}

bool RegionViews::Open(int file, std::uint32_t chunk_count, const FirstBytes& first) {
  constexpr std::size_t kFirstBuckets = 16;
  const std::size_t table_bytes = chunk_count * sizeof(Chunk);
  const std::size_t buffer_bytes = chunk_count * kChunkBytes;
  const bool opened =
      definitions.Open(file, 0, kTables.text_offset, first.definitions) &&
      text.Open(file, kTables.text_offset, kTextBytes, first.text) &&
      drops.Open(file, kTables.drops_offset, kMostThreads * kDropBytesEach, kFirstBuckets * kDropBytesEach) &&
      tallies.Open(file, kTables.tallies_offset, kMostThreads * kTallyBytesEach, kFirstBuckets / 2 * kTallyBytesEach) &&
      (file < 0 || (chunks.Open(file, kTables.allocator.size(), table_bytes, table_bytes) &&
                    words.Open(file, Region::SizeFor(chunk_count) - buffer_bytes, buffer_bytes, first.buffer)));
  if (!opened) Close();
  if (opened && file >= 0) buffer = {chunks.start<Chunk>(), nullptr, chunk_count};
  return opened;
}

void RegionViews::Close() {
  for (GrowingView* view : {&definitions, &text, &drops, &tallies, &chunks, &words}) view->Close();
  buffer = {};
}

bool RegionViews::ReachBucket(std::uint32_t bucket) {
  return drops.Reach((bucket + 1) * kDropBytesEach) && tallies.Reach((bucket + 1) * kTallyBytesEach);
}

bool RegionViews::ReachAllTables() {
  return definitions.Reach(SIZE_MAX) && text.Reach(SIZE_MAX) && ReachBucket(kMostThreads - 1);
}

Region RegionViews::Mapped() const {
  Region region;
  // The sizes are read first, since a view may grow meanwhile.
  region.buckets_mapped =
      static_cast<std::uint32_t>(std::min(drops.mapped() / kDropBytesEach, tallies.mapped() / kTallyBytesEach));
  region.memory = {{}, definitions.start<char>(), 0};
  region.text = text.start<char>();
  region.drops = drops.start<std::atomic<Word>>();
  region.tallies = tallies.start<std::atomic<Word>>();
  region.buffer = {buffer.chunks, words.start<Word>(), buffer.size};
  return region;
}

}  // namespace ludus::probe
