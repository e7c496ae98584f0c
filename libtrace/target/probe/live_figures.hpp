#pragma once

#include "libtrace/target/probe/thread.hpp"
#include "libtrace/target/shared/probe_entry.hpp"
#include "ludus/profiling/blocks.hpp"

// Moving averages of named blocks, and the figures of tallies, for the program itself to read. They are kept apart from
// any capture, so they are the same whether nobody records, the program does, or a recorder does.

namespace ludus::probe {

inline bool KeepsLiveFigures() { return profiling::detail::keeps_live_figures.load(std::memory_order_relaxed); }

// Begin and Finish, for one of a script's coroutines, or for none if that is zero.
void BeginBlock(std::string_view name, std::uint32_t coroutine);
std::optional<std::uint64_t> FinishBlock(std::string_view name, std::uint32_t coroutine, bool unwinds);

// `unshared_ns` is the part of the run that no other open run of the block will count.
void AddLiveRun(std::uint32_t block, std::uint64_t duration_ns, std::uint64_t unshared_ns);
void CountDroppedBlock();
void AddToLiveTally(std::uint32_t tally, std::uint64_t amount);
void EndLiveFrame();

}  // namespace ludus::probe
