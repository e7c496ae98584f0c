#pragma once

#include <pthread.h>

#include "libtrace/target/heap/block_sizes.hpp"
#include "libtrace/target/heap/samples.hpp"
#include "libtrace/target/shared/heap_layout.hpp"

// Counts allocations and frees, in the library that `record --heap` preloads. Nothing in that library may allocate, or
// need the C++ runtime.
//
// Each thread counts in an account of its own. The heap's peak is the highest sum of all accounts, but adding them up
// at every call would be too slow. So each account has a ceiling, and while all stay below theirs there is no new peak.
// An allocation that passes its ceiling only sets a flag, since the heap cannot shrink before the next free. That free,
// in any thread, adds up the accounts, updates the peak, and divides the room below the peak into new ceilings. If no
// free follows, the recorder sees the peak in the accounts themselves.

#pragma GCC visibility push(hidden)

namespace ludus::heap {

// A forked child finds all this zeroed, however it was forked, and so starts afresh: the blocks that it inherits
// remain its parent's.
struct alignas(64U << 10U) Process {
  enum State : std::uint8_t { kFresh, kCounting, kIdle };

  BlockSizes sizes;
  Count unsettled{};
  std::atomic<State> state{kFresh};
  alignas(128) pthread_mutex_t mutex{};
  std::uint32_t settlements = 0;
  Samples samples{};
};
extern Process process;

struct Thread {
  Account* account = nullptr;   // Null until its first block, and while it is busy.
  BlockSizes::Window window{};  // Holds nothing without an account.
  Word slow_calls = 0;
  bool busy = false;   // In our own code, whose blocks are not the program's.
  bool ended = false;  // It has given up its account.
};
[[gnu::tls_model("initial-exec")]] extern constinit __thread Thread this_thread;

// What this thread allocates meanwhile is not counted.
class Uncounted {
 public:
  Uncounted() { this_thread = {nullptr, {}, saved_.slow_calls, true, saved_.ended}; }
  Uncounted(const Uncounted&) = delete;
  Uncounted& operator=(const Uncounted&) = delete;
  ~Uncounted() { this_thread = saved_; }

 private:
  Thread saved_ = this_thread;
};

class Locked {
 public:
  Locked() { pthread_mutex_lock(&process.mutex); }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() { pthread_mutex_unlock(&process.mutex); }

 private:
  Uncounted uncounted_;  // Or a signal handler that allocates would wait for its own thread.
};

// These take every case. A null block is a failure.
void* NoteAllocationSlowly(void* block, std::size_t size);
void NoteFreeSlowly(void* block);
void CountFree(const Block& block);
// Forgets a block that is about to be freed. Nothing unless it was counted.
std::optional<Block> TakeBlock(void* block);
// For one that was not freed after all.
void PutBack(void* address, const Block& block);
// For a block that has taken the thread's own account past its next sample.
void* SampleIfChosen(void* block, std::size_t size);
void NoteFinding(Finding finding);
// Gives a block that has just been counted the size that was really asked for.
void Restate(void* block, std::size_t size);

// True if the block may be one to sample.
[[gnu::always_inline]] inline bool Debit(Account& account, std::size_t size) {
  account.allocations.Add(1);
  const Word allocated = account.allocated_bytes.Add(size);
  if (account.IsAboveCeiling()) [[unlikely]] {
    if (process.unsettled.get() == 0) process.unsettled.Set(1);
  }
  return allocated > account.next_sample.once();
}

[[gnu::always_inline]] inline void Credit(Account& account, std::size_t size) {
  account.frees.Add(1);
  account.freed_bytes.Add(size);
}

[[gnu::always_inline]] inline void* NoteSmall(void* block, std::size_t size, BlockSizes::Entry& entry) {
  entry = static_cast<BlockSizes::Entry>(BlockSizes::kSmall + size);
  if (Debit(*this_thread.account, size)) [[unlikely]] {
    return SampleIfChosen(block, size);
  }
  return block;
}

// After the allocator has given it. A forked child finds no entry vacant, and so comes to start afresh.
[[gnu::always_inline]] inline void* NoteAllocation(void* block, std::size_t size) {
  BlockSizes::Entry* entry = nullptr;
  if (!this_thread.window.Find(block, entry) || size > BlockSizes::kMostSmallSize || *entry != BlockSizes::kVacant)
      [[unlikely]] {
    return NoteAllocationSlowly(block, size);
  }
  return NoteSmall(block, size, *entry);
}

// Before the allocator gets it back. False if this is not the usual case, and then nothing has changed.
[[gnu::always_inline]] inline bool NoteUsualFree(void* block) {
  BlockSizes::Entry* entry = nullptr;
  if (!this_thread.window.Find(block, entry)) return false;
  const std::size_t size = std::size_t{*entry} - BlockSizes::kSmall;
  if (size > BlockSizes::kMostSmallSize || process.unsettled.once() != 0) [[unlikely]] {
    return false;
  }
  *entry = BlockSizes::kVacant;
  Credit(*this_thread.account, size);
  return true;
}

// Changes whenever the calling thread allocates through us.
inline Word AllocationMark() {
  return this_thread.slow_calls + (this_thread.account != nullptr ? this_thread.account->allocations.get() : 0);
}

// For a function that the allocator may have built on another of ours, which would count the block first.
template <class Allocate>
[[gnu::always_inline]] inline void* Counted(std::size_t size, Allocate allocate) {
  const Word mark = AllocationMark();
  void* const block = allocate();
  if (AllocationMark() == mark) return NoteAllocation(block, size);
  Restate(block, size);
  return block;
}

}  // namespace ludus::heap

#pragma GCC visibility pop
