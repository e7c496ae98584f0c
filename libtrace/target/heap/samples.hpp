#pragma once

#include "libtrace/target/shared/heap_stacks.hpp"

// Sampling allocations by their bytes, and following the sampled blocks until they are freed.
//
// Each stretch of allocated bytes has one byte chosen at random, and the block that holds it stands for the whole
// stretch. So every byte has the same chance, and the sums are unbiased. A block that is sure to be chosen stands for
// itself.

#pragma GCC visibility push(hidden)

namespace ludus::heap {

// A block that is live, or was until just now.
struct Block {
  std::size_t size = 0;
  Word weight = 0;  // Zero unless it was sampled.
  std::uint32_t node = 0;
};

// Part of Process, and so zero in a forked child. All is under its mutex.
struct Samples {
  struct Slot {
    const void* address;
    Block block;
  };

  CallLedger* calls;  // Null unless stacks were asked for.
  Word interval;      // As kIntervalVariable has it.
  std::atomic<Word> allocated;
  std::array<std::uint32_t, 1U << 17U> buckets;  // The nodes, by a hash of their callers and places.
  Slot* slots;                                   // The sampled blocks, by a hash of their addresses.
  std::size_t slot_count;
  std::size_t slots_used;
};

// With a new ledger.
void StartSampling(CallLedger& calls, Word interval);
// For an account that a block of this size has just taken past its next sample. Zero if the block is not chosen.
Word WeightOfSample(Account& account, std::size_t size);

// The rest take the mutex. This is for a block that has been counted and whose size is kept.
void Sample(void* address, std::size_t size, Word weight);
// Forgets a block that is marked as sampled, or remembers it again. Neither changes what is live.
Block TakeSampled(const void* address);
void PutSampled(const void* address, const Block& block);
// Adds to the figures of its node, or with amounts that wrap around takes away from them.
void ChangeNode(const Block& block, Word allocated, Word live);

}  // namespace ludus::heap

#pragma GCC visibility pop
