#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "libtrace/target/shared/heap_layout.hpp"

// What the heap shim shares with its recorder under --heap=stacks: a tree of the calls that allocated, with the bytes
// of each. Like the accounts it is kept up in place, so it is there however the process ends.

namespace ludus::heap {

// The bytes between two samples, or 0. With 0 the interval grows with the bytes that the process has allocated: a small
// program is sampled densely, and a long one cheaply.
inline constexpr const char* kIntervalVariable = "LUDUS_HEAP_INTERVAL";
inline constexpr Word kSamplesInAllBytes = 1U << 15U;
inline constexpr Word kLongestGrownInterval = 64U << 10U;

// A place is a module's number, from 1, above an offset in its file. Those without a module say why a stack ends there.
inline constexpr unsigned kOffsetBits = 40;
enum StackEnding : Word { kDeeperThanKept = 1, kNoUnwindTable, kTreeIsFull };

struct CallNode {
  std::uint32_t caller;  // An earlier node. The first stands for no call.
  std::uint32_t next_in_bucket;
  Word place;
  // Estimates of the bytes that were allocated right here.
  Word allocated;
  Word live;
  // Copying every node at every new peak would be too slow. So a node notes what it had at the latest peak only when it
  // next changes.
  Word live_at_peak;
  Word noted_peak;
};

struct CallLedger {
  static constexpr std::uint32_t kMostNodes = 1U << 19U;
  static constexpr std::uint32_t kMostModules = 2048;
  using Path = std::array<char, 1024>;

  std::atomic<std::uint32_t> nodes_used;
  std::atomic<std::uint32_t> modules_used;
  Word peaks;  // How often the exact peak has risen.
  Path first_folder;
  std::array<Path, kMostModules> modules;  // As the loader has them, so perhaps relative.
  std::array<CallNode, kMostNodes> nodes;

  [[nodiscard]] Word LiveAtPeak(const CallNode& node) const {
    return node.noted_peak == peaks ? node.live_at_peak : node.live;
  }
};

struct LedgerWithCalls {
  Ledger ledger;
  CallLedger calls;
};

}  // namespace ludus::heap
