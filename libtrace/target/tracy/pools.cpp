#include "libtrace/target/tracy/pools.hpp"

#include <pthread.h>
#include <unistd.h>

#include "libtrace/target/probe/on_demand.hpp"
#include "libtrace/target/tracy/block_table.hpp"
#include "libtrace/target/tracy/text.hpp"
#include "ludus/profiling/memory.hpp"

// Each of Tracy's memory pools is a memory domain. The accounts are kept whether or not anything records, so that a
// recorder that attaches late gets true figures.

namespace ludus::tracy {
namespace {

constexpr std::uint64_t kSampleEveryNs = 10'000'000;
constexpr std::size_t kLongestPoolName = 128;

class Held {
 public:
  explicit Held(pthread_mutex_t& mutex) : mutex_(mutex) { pthread_mutex_lock(&mutex_); }
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() { pthread_mutex_unlock(&mutex_); }

 private:
  pthread_mutex_t& mutex_;
};

// Threads seldom meet in one shard.
struct alignas(64) Shard {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  BlockTable blocks;
};

struct Pool {
  explicit Pool(std::string_view given) : domain(given) { name.Append(given); }

  // Neighbours share a shard, as they are mostly one thread's.
  Shard& ShardOf(std::uint64_t address) { return shards[(address >> 16U) * 0xD6E8FEB86659FD93U >> 60U]; }

  ShortText<kLongestPoolName> name;
  profiling::MemoryDomain domain;
  std::array<Shard, 16> shards{};
};

struct alignas(Pool) PoolStorage {
  std::array<char, sizeof(Pool)> bytes;
};
using PoolPlaces = std::array<PoolStorage, 64>;
constinit probe::OnDemand<PoolPlaces> pool_places;
constinit std::array<Pool*, std::tuple_size_v<PoolPlaces>> pools{};
constinit std::atomic<std::size_t> pool_count{0};
constinit pthread_mutex_t adding_pool = PTHREAD_MUTEX_INITIALIZER;
constinit std::atomic<std::uint64_t> sampled_at{0};
// Making a pool starts the probe, and the C library may allocate for that.
[[gnu::tls_model("initial-exec")]] __thread bool is_adding_pool = false;
// Not zero while this thread is inside fork.
[[gnu::tls_model("initial-exec")]] __thread pid_t forking_process = 0;

// A child has none of the other threads, so it gives up any table that one of them was changing.
void RecoverIfForked() {
  if (forking_process == 0 || forking_process == getpid()) return;
  forking_process = 0;
  pthread_mutex_init(&adding_pool, nullptr);
  for (std::size_t index = 0; index < pool_count; ++index) {
    for (Shard& shard : pools[index]->shards) {
      if (pthread_mutex_trylock(&shard.mutex) != 0) shard.blocks = {};
      pthread_mutex_init(&shard.mutex, nullptr);
    }
  }
}

Pool* FindPool(std::string_view name) {
  const std::size_t count = pool_count.load(std::memory_order_acquire);
  for (std::size_t index = 0; index < count; ++index) {
    if (pools[index]->name.view() == name) return pools[index];
  }
  return count == pools.size() ? pools.back() : nullptr;
}

[[gnu::noinline]] Pool* AddPool(std::string_view name) {
  if (is_adding_pool) return nullptr;
  is_adding_pool = true;
  const Held held(adding_pool);
  Pool* pool = FindPool(name);
  if (PoolPlaces* const places = pool_places.Get(); pool == nullptr && places != nullptr) {
    const std::size_t index = pool_count;
    pool = pools[index] = new (&(*places)[index]) Pool(index + 1 < pools.size() ? name : "other pools");
    ++pool_count;
  }
  is_adding_pool = false;
  return pool;
}

Pool* PoolNamed(const char* given) {
  RecoverIfForked();  // Another fork handler may allocate before ours has run.
  const std::string_view whole = given != nullptr && *given != 0 ? given : "default";
  const std::string_view name(whole.data(), std::min(whole.size(), kLongestPoolName));
  Pool* const pool = FindPool(name);
  return pool != nullptr ? pool : AddPool(name);
}

// The coarse clock costs a few nanoseconds.
void SampleIfDue() {
  if (!profiling::IsCaptureActive()) return;
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  const auto now = static_cast<std::uint64_t>(time.tv_sec * 1'000'000'000 + time.tv_nsec);
  std::uint64_t last = sampled_at.load(std::memory_order_relaxed);
  if (now >= last + kSampleEveryNs && sampled_at.compare_exchange_strong(last, now)) SamplePools();
}

// The handlers hold no lock: other handlers may allocate, or wait for a thread that does.
[[gnu::constructor(102)]] void WatchForks() {
  pthread_atfork([] { forking_process = getpid(); }, [] { forking_process = 0; }, RecoverIfForked);
}

// After the program's own destructors, so that what is live in this sample has leaked.
[[gnu::destructor(102)]] void SampleAtExit() { SamplePools(); }

}  // namespace

void SamplePools() {
  if (pool_count.load(std::memory_order_relaxed) > 0) profiling::RecordMemoryGauges();
}

#pragma GCC visibility push(default)
extern "C" {

// In a named pool, zero may be an offset like any other.
void ludus_tracy_allocated(const void* block, size_t size, const char* pool_name) {
  Pool* const pool = PoolNamed(pool_name);
  if (pool == nullptr) return;
  if (block == nullptr && pool_name == nullptr) {
    if (size > 0) pool->domain.OnFailure();
    return;
  }
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  {
    Shard& shard = pool->ShardOf(address);
    const Held held(shard.mutex);
    if (const std::optional<std::uint64_t> earlier = shard.blocks.Remove(address)) pool->domain.OnFree(*earlier);
    shard.blocks.Add(address, size) ? pool->domain.OnAllocate(size) : pool->domain.OnRejection();
  }
  SampleIfDue();
}

void ludus_tracy_freed(const void* block, const char* pool_name) {
  Pool* const pool = PoolNamed(pool_name);
  if (pool == nullptr) return;
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  {
    Shard& shard = pool->ShardOf(address);
    const Held held(shard.mutex);
    if (const std::optional<std::uint64_t> size = shard.blocks.Remove(address)) {
      pool->domain.OnFree(*size);
    } else if (block != nullptr) {
      pool->domain.OnRejection();
    }
  }
  SampleIfDue();
}

void ludus_tracy_discard(const char* pool_name) {
  Pool* const pool = PoolNamed(pool_name);
  if (pool == nullptr) return;
  for (Shard& shard : pool->shards) {
    const Held held(shard.mutex);
    shard.blocks.RemoveAll([&](std::uint64_t size) { pool->domain.OnFree(size); });
  }
  SampleIfDue();
}

void ___tracy_emit_memory_alloc(const void* block, size_t size, int32_t /*secure*/) {
  ludus_tracy_allocated(block, size, nullptr);
}
void ___tracy_emit_memory_alloc_callstack(const void* block, size_t size, int32_t /*depth*/, int32_t /*secure*/) {
  ludus_tracy_allocated(block, size, nullptr);
}
void ___tracy_emit_memory_alloc_named(const void* block, size_t size, int32_t /*secure*/, const char* pool) {
  ludus_tracy_allocated(block, size, pool);
}
void ___tracy_emit_memory_alloc_callstack_named(const void* block, size_t size, int32_t /*depth*/, int32_t /*secure*/,
                                                const char* pool) {
  ludus_tracy_allocated(block, size, pool);
}
void ___tracy_emit_memory_free(const void* block, int32_t /*secure*/) { ludus_tracy_freed(block, nullptr); }
void ___tracy_emit_memory_free_callstack(const void* block, int32_t /*depth*/, int32_t /*secure*/) {
  ludus_tracy_freed(block, nullptr);
}
void ___tracy_emit_memory_free_named(const void* block, int32_t /*secure*/, const char* pool) {
  ludus_tracy_freed(block, pool);
}
void ___tracy_emit_memory_free_callstack_named(const void* block, int32_t /*depth*/, int32_t /*secure*/,
                                               const char* pool) {
  ludus_tracy_freed(block, pool);
}
void ___tracy_emit_memory_discard(const char* pool, int32_t /*secure*/) { ludus_tracy_discard(pool); }
}
#pragma GCC visibility pop

}  // namespace ludus::tracy
