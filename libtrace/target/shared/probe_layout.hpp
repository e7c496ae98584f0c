#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "ludus/profiling/profile_buffer.hpp"

// The memory that a probe shares with its recorder: one size-sealed memfd, holding offsets and lock-free atomics only.
//
// Events go into chunks, each written by one thread:
//
//   kFree ──► kClaimed ──► kWriting ──► kFull ──► kFree
//        thread, by CAS   thread       thread    recorder
//
// A thread writes a whole record and then release-stores `committed`, so whatever the recorder finds committed is
// whole, even after SIGKILL. The recorder acquire-loads the state and then `committed`, copies, checks all that it
// copied, and frees the chunk only if it saw kFull. A name is published before its first use, and so outlives the
// process too.
//
// Programs with an earlier probe are still recorded, so nothing here may move. New fields go where those have zeros.

namespace ludus::probe {

using Word = std::uint64_t;

inline constexpr const char* kRegionName = "ludus-probe";
inline constexpr Word kMagic = 0x424F5250'5355444CULL;
inline constexpr std::uint32_t kVersion = 2;

inline constexpr std::size_t kChunkBytes = 96U << 10U;
inline constexpr std::size_t kChunkWords = kChunkBytes / sizeof(Word);
inline constexpr std::uint32_t kDefaultChunks = (64U << 20U) / kChunkBytes;
inline constexpr std::uint32_t kMostChunks = (std::uint64_t{4} << 30U) / kChunkBytes;
inline constexpr std::uint32_t kMostThreads = 1024;
inline constexpr std::uint32_t kMostDepth = 2048;
inline constexpr std::uint32_t kMostDefinitions = 32768;
inline constexpr std::uint32_t kMostTallies = 512;
inline constexpr std::uint32_t kTextBytes = 4U << 20U;
inline constexpr std::uint32_t kLongestName = 1024;

// Stands for any name that the registry had no room for. Zero is no id at all.
inline constexpr std::uint32_t kUnnamed = 1;

inline constexpr std::uint32_t kMostSpanEvents = 6;
inline constexpr std::uint32_t kMostSpanCounters = 2 * kMostSpanEvents;  // One for each kind of core.
inline constexpr std::uint32_t kHeapCounts = 2;                          // Allocations, and their bytes.
inline constexpr Word kUnread = UINT64_MAX;
// At the begin of a span, a counter that could not be opened reads kUnread less the error number.
inline constexpr Word kLargestError = 255;

// A counter for each thread to open on itself, in the terms of perf_event_attr.
struct SpanCounter {
  Word config;
  Word config1;
  std::uint32_t type;
  std::uint16_t event;  // The place of the count that it adds to.
  std::uint8_t exclude_user;
  std::uint8_t exclude_kernel;
};

// A value of Settings::span_cpu: read the CPU clock only after a stretch that was long enough to hold another thread's
// turn. The first release's probe takes it as any other value above zero, and always reads the clock.
inline constexpr std::uint32_t kQuickCpu = 2;

// What a recording asks of the probe.
struct Settings {
  std::uint32_t chunks = kDefaultChunks;
  std::uint32_t use_tsc = 0;
  std::uint32_t span_cpu = 0;
  std::uint32_t gpu_level = 0;
  std::uint64_t frame_limit = 0;  // Zero: none.
  std::uint32_t span_heap = 0;
  std::uint32_t span_counter_count = 0;
  std::array<SpanCounter, kMostSpanCounters> span_counters{};
};

// Who holds the probe. The hold itself is a lock on the memfd, which the kernel takes from a holder that dies.
struct Holder {
  std::array<char, 128> label;
  std::array<char, 64> owner;
  std::int64_t started_unix_ns;
  std::int64_t started_ns;
};

struct Header {
  std::atomic<Word> magic;
  std::uint32_t version;
  std::atomic<std::uint32_t> capture;  // Odd while recording. It rises by one at each start and stop.
  Settings settings;
  // A recorder that holds it without the lock: it has yet to take that, or has no descriptor to spare.
  std::atomic<std::int32_t> expected_holder;
  Holder holder;
  std::atomic<std::uint32_t> reported_failure;  // The recorder has been told why it did not get this region.

  alignas(64) std::atomic<Word> claims;  // Numbers the chunks in the order of their claiming.
  std::atomic<Word> frees;
  std::atomic<std::uint32_t> threads_used;  // No bucket beyond these has been touched.
  std::atomic<Word> frame_marks;            // These and the rest count within one capture.
  std::atomic<Word> gpu_frames;
  std::atomic<Word> invalid_gpu_samples;
  std::atomic<Word> dropped;  // By threads with no bucket.
  std::atomic<Word> refused_names;
};
static_assert(offsetof(Header, claims) == 576 && sizeof(Header) == 640);

// Why an event was dropped. A bucket has a count for each of these, except that the first counts all its drops.
enum class Drop : std::uint8_t { kNoRoom, kTooDeep, kInterrupted, kTooLarge, kNoMemory, kSmallBuffer };
inline constexpr std::size_t kDropCauses = static_cast<std::size_t>(Drop::kSmallBuffer) + 1;
inline constexpr std::size_t kDropWords = 8;

struct Text {
  std::uint32_t offset;
  std::uint32_t size;
};

//   kind            detail               number     value
//   site            category             line
//   gauge           what bounds it       stable id  a capacity
//   tally                                its place, from 1
//   excluded path   the reason
//   plot unit       the unit
enum class DefinitionKind : std::uint8_t { kSite, kText, kGauge, kTally, kDomain, kExcludedPath, kPlotUnit, kAppInfo };

struct Definition {
  std::uint32_t id;
  DefinitionKind kind;
  std::uint8_t value_kind;
  std::uint8_t behaviour;
  std::uint8_t has_value;
  Text name;
  Text detail;
  Text file;
  std::uint32_t number;
  Word value;
};

enum class ChunkState : std::uint32_t { kFree, kClaimed, kWriting, kFull };

struct alignas(64) Chunk {
  std::atomic<ChunkState> state;
  std::uint32_t capture;
  Word sequence;
  std::uint32_t bucket;
  std::uint32_t tenancy;  // Tells apart the threads that have had this bucket.
  std::int32_t tid;
  std::atomic<std::uint32_t> thread_name;
  // These count words. When the buffer is exhausted, a thread whose chunk has been read to its end starts it over; the
  // counts run on, and `origin` is the one that stands for the chunk's first word.
  std::atomic<Word> committed;
  std::atomic<Word> consumed;
  std::atomic<Word> origin;
};

// A record is a Head, a timestamp and these words:
enum class RecordType : std::uint16_t {
  kBegin = 1,  // Nothing; or the caller's id, the thread's CPU time or zero, and its counts of events and heap.
  kEnd,        // Nothing; or the same without the caller.
  kInstant,    // These four have one value.
  kCounter,
  kFlowStart,
  kFlowEnd,
  kFrame,     // The frame's number, and each tally's total.
  kGauges,    // GaugeValues.
  kMemory,    // For each domain, its id and its MemoryFigures.
  kGpuFrame,  // See gpu_record.hpp.
  kPlot,      // The bits of a value, and 1 if that is a double or 0 if it is a signed integer.
  kNote,      // An InlineText about the innermost span with this id. Its kind is a SpanNote.
  kMessage,   // An InlineText. Its kind is a MessageSeverity.
  kInterval,  // An InlineText with the name. Its kind is an IntervalEdge, and its value a section's number.
  // An InlineText with the name and the fiber's key; then the process's count of fibers' dropped events; then readings
  // as at an end. Until the next kFiberLeave, this thread's spans and moments are the fiber's.
  kFiberEnter,
  kFiberLeave,  // Like an end.
};

// Text that is made at run time lies in its record, so no amount of it can fill the registry. The bytes follow this,
// padded to whole words.
struct InlineText {
  Word value;
  std::uint32_t kind;
  std::uint32_t size;

  static constexpr std::size_t kWords = 2;
  static constexpr std::size_t kLongest = UINT16_MAX;
  static constexpr std::size_t WordsFor(std::size_t bytes) {
    return kWords + (bytes + sizeof(Word) - 1) / sizeof(Word);
  }
};

struct Head {
  RecordType type;
  std::uint16_t words;  // Of the whole record.
  std::uint32_t id;
};
inline constexpr std::size_t kHeadWords = 2;
inline constexpr std::size_t kDomainWords = 11;

// The chunks of a capture. A program that captures itself has a buffer apart from its region.
struct Buffer {
  Chunk* chunks = nullptr;
  Word* words = nullptr;
  std::uint32_t size = 0;

  [[nodiscard]] Word* WordsOf(const Chunk& chunk) const { return words + (&chunk - chunks) * kChunkWords; }
};

struct BufferLayout {
  constexpr BufferLayout(profiling::ProfileBufferAllocator& allocator, std::size_t count)
      : chunks(allocator, count), words(allocator, kChunkWords, count, kPage) {}

  [[nodiscard]] Buffer In(profiling::ProfileBuffer memory) const {
    return {chunks.Bucket(memory).begin(), words.Bucket(memory).begin(), static_cast<std::uint32_t>(chunks.count())};
  }

  static constexpr std::size_t kPage = 64U << 10U;  // The largest that Linux uses.
  profiling::ProfileArray<Chunk> chunks;
  profiling::ProfileArray<Word> words;
};

// All that comes before the buffer, whose size varies.
struct TableLayout {
  profiling::ProfileBufferAllocator allocator;
  profiling::ProfileArray<Header> header{allocator, 1};
  profiling::ProfileTrace<Definition> definitions{allocator, kMostDefinitions};
  std::size_t text_offset = allocator.Allocate(1, kTextBytes);
  std::size_t drops_offset = allocator.Allocate(kDropWords * sizeof(Word), kMostThreads);
  std::size_t tallies_offset = allocator.Allocate(kMostTallies * sizeof(Word), kMostThreads);
};
inline constexpr TableLayout kTables;

// Where the parts of a region are in one process.
struct Region {
  static constexpr std::size_t SizeFor(std::uint32_t chunks) {
    profiling::ProfileBufferAllocator allocator = kTables.allocator;
    const BufferLayout buffer(allocator, chunks);
    return allocator.size();
  }

  Region() = default;
  // For a region that is mapped whole.
  Region(void* start, std::uint32_t chunks) {
    profiling::ProfileBufferAllocator allocator = kTables.allocator;
    const BufferLayout layout(allocator, chunks);
    memory = {allocator, start, allocator.size()};
    text = memory.At<char>(kTables.text_offset);
    drops = memory.At<std::atomic<Word>>(kTables.drops_offset);
    tallies = memory.At<std::atomic<Word>>(kTables.tallies_offset);
    buffer = layout.In(memory);
  }

  [[nodiscard]] Header& header() const { return kTables.header.Bucket(memory)[0]; }
  [[nodiscard]] std::atomic<Word>* Drops(std::uint32_t bucket) const { return drops + bucket * kDropWords; }
  [[nodiscard]] std::atomic<Word>* Tallies(std::uint32_t bucket) const {
    return tallies + std::size_t{bucket} * kMostTallies;
  }
  [[nodiscard]] std::uint32_t BucketsUsed() const { return std::min(header().threads_used.load(), buckets_mapped); }

  // Of the threads that have buckets. A drop is counted under its cause first, so no sum comes out too high.
  [[nodiscard]] std::array<Word, kDropCauses> DropsByCause() const {
    std::array<Word, kDropCauses> sums{};
    for (std::uint32_t bucket = BucketsUsed(); bucket-- > 0;) {
      Word rest = Drops(bucket)[0].load();
      for (std::size_t cause = 1; rest > 0 && cause < kDropCauses; ++cause) {
        const Word count = std::min(Drops(bucket)[cause].load(), rest);
        sums[cause] += count;
        rest -= count;
      }
      sums[0] += rest;
    }
    return sums;
  }
  [[nodiscard]] Word TotalDropped() const {
    Word sum = header().dropped.load();
    for (const Word count : DropsByCause()) sum += count;
    return sum;
  }
  void SumTallies(Word* totals, std::uint32_t count) const {
    std::fill_n(totals, count, 0);
    for (std::uint32_t bucket = BucketsUsed(); bucket-- > 0;) {
      for (std::uint32_t tally = 0; tally < count; ++tally)
        totals[tally] += Tallies(bucket)[tally].load(std::memory_order_relaxed);
    }
  }

  // From the region's start. Only the header and the definitions are sure to be mapped here.
  profiling::ProfileBuffer memory;
  char* text = nullptr;
  std::atomic<Word>* drops = nullptr;
  std::atomic<Word>* tallies = nullptr;
  std::uint32_t buckets_mapped = kMostThreads;
  Buffer buffer;
};

}  // namespace ludus::probe
