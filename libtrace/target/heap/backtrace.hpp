#pragma once

#include <span>

#include "libtrace/target/shared/heap_stacks.hpp"

#pragma GCC visibility push(hidden)

namespace ludus::heap {

// Fills in the places of the calling thread's stack, from the innermost out and without the shim's own, and gives how
// many there are. The last is a StackEnding unless the stack is whole. New modules are added to `calls`.
//
// Call it without the process's mutex, as it may wait for the loader's lock.
std::size_t Backtrace(CallLedger& calls, std::span<Word> places);

// After a library was unloaded, since other code may come to its addresses; or when the ledger is a new one.
void ForgetLoadedCode();

}  // namespace ludus::heap

#pragma GCC visibility pop
