#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

// The memory that the heap shim shares with its recorder. Each thread adds to an account of its own, in place, so the
// totals are there whenever and however the process ends.

namespace ludus::heap {

using Word = std::uint64_t;

inline constexpr const char* kInvitationVariable = "LUDUS_HEAP_RECORDER";
inline constexpr std::uint32_t kMostAccounts = 1024;

// How far each thread may raise the peak unnoticed, once threads have raised it kExactSettlements times.
inline constexpr std::int64_t kPeakToleranceBytes = 16U << 10U;
inline constexpr std::uint32_t kExactSettlements = 4096;

// One thread at a time writes it, and others only read. It is no std::atomic, because compilers will not add to one in
// place without a lock, and every instruction here is paid for at each malloc.
class Count {
 public:
  Word Add(Word amount) { return value_ += amount; }
  void Set(Word value) { __atomic_store_n(&value_, value, __ATOMIC_RELAXED); }
  [[nodiscard]] Word get() const { return __atomic_load_n(&value_, __ATOMIC_RELAXED); }
  // For a function that reads it once.
  [[nodiscard]] Word once() const { return value_; }

 private:
  Word value_;
};

// Two cache lines, since processors fetch them in pairs.
struct alignas(128) Account {
  Count allocated_bytes;
  Count freed_bytes;
  Count allocations;
  Count frees;
  Count failures;
  Count ceiling;  // While no account's balance is above its own, there is no new peak.
  // For samples, these count the bytes that the account has allocated. Those are cut into stretches, and one byte of
  // each is chosen at random.
  Count next_sample;
  Word stretch_end;
  Word stretch_bytes;

  // Below zero in a thread that frees what others allocated.
  [[nodiscard]] std::int64_t Balance() const {
    return static_cast<std::int64_t>(allocated_bytes.get() - freed_bytes.get());
  }
  [[nodiscard]] bool IsAboveCeiling() const {
    return static_cast<std::int64_t>(allocated_bytes.once() - freed_bytes.once()) >
           static_cast<std::int64_t>(ceiling.once());
  }
};

struct Totals {
  Word allocated_bytes = 0;
  Word freed_bytes = 0;
  Word allocations = 0;
  Word frees = 0;
  Word failures = 0;

  [[nodiscard]] Word LiveBytes() const { return allocated_bytes - freed_bytes; }
  [[nodiscard]] Word LiveBlocks() const { return allocations - frees; }
};

// What the shim has found out about the limits of its figures.
enum Finding : std::uint32_t {
  kSaturated = 1,         // Some block's size could not be kept.
  kUnseenFree = 2,        // A block was allocated where one was still counted as live.
  kUnseenAllocation = 4,  // A block was freed where none had been allocated.
  kDeepBinding = 8,       // A library was loaded whose malloc is not ours.
  kOwnEntryPoints = 16,   // The program imports functions of an allocator's own.
  kLockFailed = 32,       // mlockall failed for want of memory.
};

struct Ledger {
  std::atomic<std::uint32_t> accounts_used;
  std::atomic<std::uint32_t> bypassed;  // The program has a malloc of its own.
  std::atomic<std::uint32_t> findings;
  std::atomic<Word> peak_bytes;  // As of the last free. What is live now may be more.
  std::array<Account, kMostAccounts> accounts;

  [[nodiscard]] bool Has(Finding finding) const { return (findings & finding) != 0; }
  [[nodiscard]] std::uint32_t Used() const { return std::min(accounts_used.load(), kMostAccounts); }

  // Frees are read after all allocations, so that what is live comes out no higher than it has really been.
  [[nodiscard]] Totals Sum() const {
    Totals sum;
    for (std::uint32_t index = Used(); index-- > 0;) {
      sum.allocated_bytes += accounts[index].allocated_bytes.get();
      sum.allocations += accounts[index].allocations.get();
      sum.failures += accounts[index].failures.get();
    }
    std::atomic_thread_fence(std::memory_order_acquire);
    for (std::uint32_t index = Used(); index-- > 0;) {
      sum.freed_bytes += accounts[index].freed_bytes.get();
      sum.frees += accounts[index].frees.get();
    }
    sum.freed_bytes = std::min(sum.freed_bytes, sum.allocated_bytes);
    sum.frees = std::min(sum.frees, sum.allocations);
    return sum;
  }
};

// What the shim exports to a probe in the same process: the calling thread's account, or null if it has none.
inline constexpr const char* kAccountFunction = "ludus_heap_thread_account";
using AccountFunction = const Account* (*)();

}  // namespace ludus::heap
