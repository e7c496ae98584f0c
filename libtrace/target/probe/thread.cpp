#include "libtrace/target/probe/thread.hpp"

#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <utility>

#include "libtrace/target/probe/registry.hpp"
#include "ludus/profiling/capture.hpp"

namespace ludus::probe {
namespace {

// How many events a thread drops between looks at whether its recorder still lives.
constexpr std::uint32_t kDropsBetweenChecks = 4096;

constinit std::array<Thread, kMostThreads> threads{};
constinit pthread_key_t exit_key = 0;
[[gnu::tls_model("initial-exec")]] __thread volatile bool registering = false;

// A chunk of the program's own capture is left alone: nobody frees it, and its pool may be gone.
void LeaveCapture(Thread& thread) {
  if (thread.chunk != nullptr && thread.pool.chunks == process.region.pool.chunks)
    thread.chunk->state.store(ChunkState::kFull, std::memory_order_release);
  thread.chunk = nullptr;
  thread.room = 0;
  thread.meter.Close();
  thread.capture = thread.depth = thread.dropped_depth = thread.failed_claims = 0;
}

void Unregister(void* /*unused*/) {
  Thread* const thread = this_thread;
  if (thread == nullptr || thread->writing.load(std::memory_order_relaxed)) return;
  this_thread = nullptr;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  LeaveCapture(*thread);
  thread->taken.store(false, std::memory_order_release);
}

void NoteBucketUsed(std::uint32_t bucket) {
  std::atomic<std::uint32_t>& used = process.region.header().threads_used;
  for (std::uint32_t seen = 0; seen <= bucket && !used.compare_exchange_weak(seen, bucket + 1);) {
  }
}

std::uint32_t SystemName() {
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  return TextId(name.data());
}

// The lowest that is free, so that the same few pages are used again and again.
Chunk* ClaimChunk(Thread& thread) {
  Header& header = process.region.header();
  const Word frees = header.frees.load(std::memory_order_acquire);
  if (std::exchange(thread.frees_seen, frees) == frees && thread.failed_claims > 0) return nullptr;
  for (Chunk* chunk = thread.pool.chunks; chunk != thread.pool.chunks + thread.pool.size; ++chunk) {
    ChunkState state = chunk->state.load(std::memory_order_relaxed);
    if (state != ChunkState::kFree || !chunk->state.compare_exchange_strong(state, ChunkState::kClaimed)) continue;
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
  return nullptr;
}

// The search, and the faults of the chunk's pages, would otherwise count against whichever spans happen to be open.
Chunk* ClaimChunkUncounted(Thread& thread) {
  constexpr std::size_t kSmallestPageWords = 4096 / sizeof(Word);
  Chunk* chunk = nullptr;
  thread.meter.Excluding([&] {
    chunk = ClaimChunk(thread);
    for (std::size_t word = 0; chunk != nullptr && word < kChunkWords; word += kSmallestPageWords)
      thread.pool.WordsOf(*chunk)[word] = 0;
  });
  return chunk;
}

// A recorder that was killed frees no chunks, and cannot say that it has gone.
void StopIfAbandoned(const Thread& thread) {
  const KeepErrno keep_errno;
  if (thread.pool.chunks == process.region.pool.chunks && RegionFile() >= 0 && !IsHeldByRecorder())
    StopCapture(process.region.header(), thread.capture);
}

}  // namespace

__thread Thread* this_thread = nullptr;

void PrepareThreads() { pthread_key_create(&exit_key, Unregister); }

Thread* RegisterThread() {
  if (registering || !Initialize()) return nullptr;
  registering = true;
  for (Thread& thread : threads) {
    if (this_thread != nullptr) break;
    if (thread.taken.load(std::memory_order_relaxed) || thread.taken.exchange(true)) continue;
    thread.bucket = static_cast<std::uint32_t>(&thread - threads.data());
    ++thread.tenancy;
    thread.tid = gettid();
    thread.name = thread.caller = thread.block_count = 0;
    NoteBucketUsed(thread.bucket);
    pthread_setspecific(exit_key, &thread);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    this_thread = &thread;
  }
  registering = false;
  return this_thread;
}

Thread* Writer::FirstOrInterrupted() {
  if (!profiling::IsCaptureActive()) return nullptr;
  Thread* const thread = this_thread == nullptr ? RegisterThread() : nullptr;
  if (thread == nullptr) CountDropped(this_thread);
  return thread;
}

bool JoinCapture(Thread& thread) {
  const Header& header = process.region.header();
  const std::uint32_t capture = header.capture.load(std::memory_order_acquire);
  if (capture % 2 == 0) return false;
  LeaveCapture(thread);
  thread.capture = capture;
  thread.use_tsc = header.settings.use_tsc != 0;
  thread.meter.Open(header.settings);
  thread.readings = static_cast<std::uint8_t>(thread.meter.words());
  thread.pool = capture == process.own.number.load() ? process.own.pool : process.region.pool;
  thread.pool.size = std::min(thread.pool.size, header.settings.chunks);
  if (thread.name == 0) thread.name = SystemName();
  return true;
}

bool MakeRoom(Thread& thread, std::ptrdiff_t words) {
  const std::ptrdiff_t fresh_room = static_cast<std::ptrdiff_t>(kChunkWords) - thread.depth * thread.EndWords();
  if (words > fresh_room) return false;
  if (Chunk* const next = thread.meter.HasEvents() ? ClaimChunkUncounted(thread) : ClaimChunk(thread)) {
    if (thread.chunk != nullptr) thread.chunk->state.store(ChunkState::kFull, std::memory_order_release);
    thread.chunk = next;
    thread.committed = thread.failed_claims = 0;
  } else if (thread.chunk != nullptr && thread.chunk->consumed.load(std::memory_order_acquire) == thread.committed) {
    thread.chunk->origin.store(thread.committed, std::memory_order_relaxed);
  } else {
    if (thread.failed_claims++ % kDropsBetweenChecks == 0) StopIfAbandoned(thread);
    return false;
  }
  thread.cursor = thread.pool.WordsOf(*thread.chunk);
  thread.room = fresh_room;
  return true;
}

void CountDropped(const Thread* thread, Word events) {
  (thread != nullptr ? process.region.Dropped(thread->bucket) : process.region.header().dropped)
      .fetch_add(events, std::memory_order_relaxed);
}

// Spans that were open at the fork are the parent's, so their ends go unrecorded here.
void ForgetOtherThreads() {
  for (Thread& thread : threads) {
    if (thread.tenancy == 0 && !thread.taken) break;
    thread.chunk = nullptr;
    thread.meter.Close(true);
    LeaveCapture(thread);
    thread.writing = false;
    thread.taken = &thread == this_thread;
  }
  if (this_thread == nullptr) return;
  this_thread->tid = gettid();
  for (OpenBlock& block : this_thread->blocks) block.capture = 0;
  NoteBucketUsed(this_thread->bucket);
}

// A writer sets its flag and then looks at the capture with no fence between. This fences every thread at once.
void WaitForWriters() {
  if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) != 0 ||
      syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0) {
    usleep(10'000);  // No processor keeps a store to itself for so long.
  }
  for (std::uint32_t bucket = process.region.BucketsUsed(); bucket-- > 0;) {
    while (&threads[bucket] != this_thread && threads[bucket].writing.load(std::memory_order_acquire)) sched_yield();
  }
}

std::uint32_t RegisteredThreads() {
  return static_cast<std::uint32_t>(std::count_if(threads.begin(), threads.begin() + process.region.BucketsUsed(),
                                                  [](const Thread& thread) { return thread.taken.load(); }));
}

}  // namespace ludus::probe

namespace ludus::profiling {
inline namespace v1 {

void RegisterThreadForTrace(std::string_view thread_name) noexcept {
  probe::Thread* const thread = probe::CurrentThread();
  if (thread == nullptr) return;
  thread->name = probe::TextId(thread_name);
  if (const probe::Writer writer; writer && writer->chunk != nullptr) writer->chunk->thread_name = thread->name;
}

void UnregisterThreadForTrace() noexcept { probe::Unregister(nullptr); }

}  // namespace v1
}  // namespace ludus::profiling
