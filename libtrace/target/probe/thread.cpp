#include "libtrace/target/probe/thread.hpp"

#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <utility>

#include "libtrace/target/probe/on_demand.hpp"
#include "libtrace/target/probe/registry.hpp"
#include "ludus/profiling/capture.hpp"
#include "ludus/profiling/fibers.hpp"

namespace ludus::probe {
namespace {

// How many events a thread drops between looks at whether its recorder still lives.
constexpr std::uint32_t kDropsBetweenChecks = 4096;

// The threads are in groups, of which all but the first are mapped as they are needed.
using ThreadGroup = std::array<Thread, 8>;
constexpr std::uint32_t kGroupSize = std::tuple_size_v<ThreadGroup>;
constinit ThreadGroup first_threads{};
constinit std::array<OnDemand<ThreadGroup>, kMostThreads / kGroupSize - 1> later_threads{};
constinit std::atomic<std::uint32_t> buckets_made{0};  // ThreadIn cannot fail below this.

constinit pthread_key_t exit_key{};
constinit std::atomic<bool> has_exit_key{false};
[[gnu::tls_model("initial-exec")]] __thread volatile bool registering = false;

Thread* ThreadIn(std::uint32_t bucket) {
  ThreadGroup* const group = bucket < kGroupSize ? &first_threads : later_threads[bucket / kGroupSize - 1].Get();
  return group != nullptr ? &(*group)[bucket % kGroupSize] : nullptr;
}

bool UsesSharedBuffer(const Thread& thread) { return thread.buffer.chunks == process.views.buffer.chunks; }

// A chunk of the program's own capture is left alone, since its buffer may be gone.
void LeaveCapture(Thread& thread) {
  if (thread.chunk != nullptr && UsesSharedBuffer(thread))
    thread.chunk->state.store(ChunkState::kFull, std::memory_order_release);
  thread.chunk = nullptr;
  thread.room = 0;
  thread.meter.Close();
  thread.fiber.entered = false;
  thread.capture = thread.depth = thread.dropped_depth = thread.failed_claims = 0;
}

void Unregister(void* /*unused*/) {
  Thread* const thread = this_thread;
  if (thread == nullptr || thread->writing.load(std::memory_order_relaxed)) return;
  if (thread->in_fiber != 0) profiling::LeaveFiber();
  // While the thread has its turn to write, the buffer of the program's own capture cannot go away.
  if (thread->chunk != nullptr && !UsesSharedBuffer(*thread) && thread->capture == process.header->capture) {
    if (const Writer writer; writer && thread->chunk != nullptr)
      std::exchange(thread->chunk, nullptr)->state.store(ChunkState::kFull, std::memory_order_release);
  }
  this_thread = nullptr;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  LeaveCapture(*thread);
  thread->taken.store(false, std::memory_order_release);
}

// This copy of the probe may be in a plug-in. Threads that end after that is unloaded must not call into it.
[[gnu::destructor(101)]] void StopWatchingThreads() {
  if (has_exit_key.exchange(false)) pthread_key_delete(exit_key);
}

void RaiseTo(std::atomic<std::uint32_t>& count, std::uint32_t least) {
  for (std::uint32_t seen = 0; seen < least && !count.compare_exchange_weak(seen, least);) {
  }
}

// False if there is no memory for its counts.
bool UseBucket(std::uint32_t bucket) {
  if (!process.has_region || !process.views.ReachBucket(bucket)) return false;
  RaiseTo(process.header->threads_used, bucket + 1);
  return true;
}

std::uint32_t SystemName() {
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  return PassingTextId(name.data());
}

// The lowest that is free, so that the same few pages are used again and again.
Chunk* ClaimChunk(Thread& thread) {
  Header& header = *process.header;
  const Word frees = header.frees.load(std::memory_order_acquire);
  if (std::exchange(thread.frees_seen, frees) == frees && thread.failed_claims > 0) return nullptr;
  for (Chunk* chunk = thread.buffer.chunks; chunk != thread.buffer.chunks + thread.buffer.size; ++chunk) {
    ChunkState state = chunk->state.load(std::memory_order_relaxed);
    if (state != ChunkState::kFree) continue;
    if (UsesSharedBuffer(thread)) {
      if (!process.views.words.Reach(static_cast<std::size_t>(chunk - thread.buffer.chunks + 1) * kChunkBytes)) {
        thread.claim_failure = Drop::kNoMemory;
        return nullptr;
      }
      thread.buffer.words = process.views.words.start<Word>();
    }
    if (!chunk->state.compare_exchange_strong(state, ChunkState::kClaimed)) continue;
    chunk->capture = thread.capture;
    chunk->sequence = header.claims.fetch_add(1);
    chunk->bucket = thread.bucket;
    chunk->tenancy = thread.tenancy;
    chunk->tid = thread.tid;
    chunk->thread_name.store(thread.name, std::memory_order_relaxed);
    for (std::atomic<Word>* count : {&chunk->committed, &chunk->consumed, &chunk->origin})
      count->store(0, std::memory_order_relaxed);
    chunk->state.store(ChunkState::kWriting, std::memory_order_release);
    return chunk;
  }
  const bool was_cut =
      UsesSharedBuffer(thread) && process.buffer_was_cut && thread.buffer.size < header.settings.chunks;
  thread.claim_failure = was_cut ? Drop::kSmallBuffer : Drop::kNoRoom;
  return nullptr;
}

// The search, and the faults of the chunk's pages, would otherwise count against whichever spans happen to be open.
Chunk* ClaimChunkUncounted(Thread& thread) {
  constexpr std::size_t kSmallestPageWords = 4096 / sizeof(Word);
  Chunk* chunk = nullptr;
  thread.meter.Excluding([&] {
    chunk = ClaimChunk(thread);
    for (std::size_t word = 0; chunk != nullptr && word < kChunkWords; word += kSmallestPageWords)
      thread.buffer.WordsOf(*chunk)[word] = 0;
  });
  return chunk;
}

// A recorder that was killed frees no chunks, and cannot say that it has gone.
void StopIfAbandoned(const Thread& thread) {
  const KeepErrno keep_errno;
  if (UsesSharedBuffer(thread) && !process.link.IsUnderUnknownFilter() && RegionFile() >= 0 && !IsHeldByRecorder())
    StopCapture(*process.header, thread.capture);
}

}  // namespace

__thread Thread* this_thread = nullptr;

void PrepareThreads() { has_exit_key = pthread_key_create(&exit_key, Unregister) == 0; }

Thread* RegisterThread() {
  if (registering || !Initialize()) return nullptr;
  registering = true;
  for (std::uint32_t bucket = 0; bucket < kMostThreads && this_thread == nullptr; ++bucket) {
    Thread* const place = ThreadIn(bucket);
    if (place != nullptr && place->taken.load(std::memory_order_relaxed)) continue;
    if (place == nullptr || !UseBucket(bucket)) break;
    RaiseTo(buckets_made, bucket + 1);
    Thread& thread = *place;
    if (thread.taken.exchange(true)) continue;
    thread.bucket = bucket;
    ++thread.tenancy;
    thread.name = thread.caller = thread.in_fiber = thread.block_count = 0;
    if (has_exit_key) pthread_setspecific(exit_key, &thread);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    this_thread = &thread;
  }
  registering = false;
  return this_thread;
}

Thread* Writer::FirstOrInterrupted() {
  if (!profiling::IsCaptureActive() || GiveUpIfUnheard()) return nullptr;
  Thread* const thread = this_thread == nullptr ? RegisterThread() : nullptr;
  if (thread == nullptr) CountDropped(this_thread, Drop::kInterrupted);
  return thread;
}

bool JoinCapture(Thread& thread) {
  const Header& header = *process.header;
  const std::uint32_t capture = header.capture.load(std::memory_order_acquire);
  if (capture % 2 == 0 || GiveUpIfUnheard()) return false;
  LeaveCapture(thread);
  thread.tid = static_cast<pid_t>(syscall(SYS_gettid));  // glibc has gettid only from 2.30.
  thread.capture = capture;
  thread.use_tsc = header.settings.use_tsc != 0;
  thread.meter.Open(header.settings);
  thread.readings = static_cast<std::uint8_t>(thread.meter.words());
  thread.buffer = capture == process.own.number.load() ? process.own.buffer : process.views.buffer;
  thread.buffer.size = std::min(thread.buffer.size, header.settings.chunks);
  if (thread.name == 0) thread.name = SystemName();
  return true;
}

bool MakeRoom(Thread& thread, std::ptrdiff_t words) {
  const std::ptrdiff_t fresh_room = static_cast<std::ptrdiff_t>(kChunkWords) - thread.depth * thread.EndWords();
  if (words > fresh_room) {
    thread.drop_cause =
        thread.depth > 0 && words < fresh_room + thread.depth * thread.EndWords() ? Drop::kTooDeep : Drop::kTooLarge;
    return false;
  }
  if (Chunk* const next = thread.meter.HasEvents() ? ClaimChunkUncounted(thread) : ClaimChunk(thread)) {
    if (thread.chunk != nullptr) thread.chunk->state.store(ChunkState::kFull, std::memory_order_release);
    thread.chunk = next;
    thread.committed = thread.failed_claims = 0;
  } else if (thread.chunk != nullptr && thread.chunk->consumed.load(std::memory_order_acquire) == thread.committed) {
    thread.chunk->origin.store(thread.committed, std::memory_order_relaxed);
  } else {
    if (thread.failed_claims++ % kDropsBetweenChecks == 0) StopIfAbandoned(thread);
    thread.drop_cause = thread.claim_failure;
    return false;
  }
  thread.cursor = thread.buffer.WordsOf(*thread.chunk);
  thread.room = fresh_room;
  return true;
}

void CountDropped(const Thread* thread, Drop cause, Word events) {
  if (GiveUpIfUnheard()) return;
  if (thread == nullptr) {
    process.header->dropped += events;
    return;
  }
  std::atomic<Word>* const counts = process.views.drops.start<std::atomic<Word>>() + thread->bucket * kDropWords;
  if (cause != Drop::kNoRoom) counts[static_cast<std::size_t>(cause)] += events;
  counts[0] += events;
}

// Spans that were open at the fork are the parent's, so their ends go unrecorded here.
void ForgetOtherThreads() {
  if (this_thread != nullptr && !UseBucket(this_thread->bucket)) this_thread = nullptr;
  for (std::uint32_t bucket = 0; bucket < buckets_made; ++bucket) {
    Thread& thread = *ThreadIn(bucket);
    thread.chunk = nullptr;
    thread.meter.Close(true);
    LeaveCapture(thread);
    thread.writing = false;
    thread.taken = &thread == this_thread;
  }
  if (this_thread == nullptr) return;
  for (OpenBlock& block : this_thread->blocks) block.capture = 0;
}

// A writer sets its flag and then looks at the capture with no fence between. This fences every thread at once.
void WaitForWriters() {
  if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) != 0 ||
      syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0) {
    usleep(10'000);  // No processor keeps a store to itself for so long.
  }
  for (std::uint32_t bucket = buckets_made; bucket-- > 0;) {
    const Thread* const thread = ThreadIn(bucket);
    while (thread != this_thread && thread->writing.load(std::memory_order_acquire)) sched_yield();
  }
}

std::uint32_t RegisteredThreads() {
  std::uint32_t count = 0;
  for (std::uint32_t bucket = buckets_made; bucket-- > 0;) count += ThreadIn(bucket)->taken ? 1 : 0;
  return count;
}

}  // namespace ludus::probe

namespace ludus::profiling {
inline namespace v1 {

void RegisterThreadForTrace(std::string_view thread_name) noexcept {
  probe::Thread* const thread = probe::CurrentThread();
  if (thread == nullptr) return;
  thread->name = probe::PassingTextId(thread_name);
  if (const probe::Writer writer; writer && writer->chunk != nullptr) writer->chunk->thread_name = thread->name;
}

void UnregisterThreadForTrace() noexcept { probe::Unregister(nullptr); }

}  // namespace v1
}  // namespace ludus::profiling
