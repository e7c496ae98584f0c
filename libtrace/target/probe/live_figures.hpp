#pragma once

#include "libtrace/target/probe/thread.hpp"
#include "libtrace/target/shared/probe_entry.hpp"
#include "ludus/profiling/blocks.hpp"

// Moving averages of named blocks, and the figures of tallies, for the program itself to read. They are kept apart from
// any capture, so they are the same whether nobody records, the program does, or a recorder does.

namespace ludus::probe {

inline bool KeepsLiveFigures() { return profiling::detail::keeps_live_figures.load(std::memory_order_relaxed); }

// `around` are the blocks that were open when this one began.
void AddLiveRun(std::uint32_t block, std::uint64_t duration_ns, profiling::BorrowedView<const OpenBlock> around);
void AddToLiveTally(std::uint32_t tally, std::uint64_t amount);
void EndLiveFrame();

}  // namespace ludus::probe
