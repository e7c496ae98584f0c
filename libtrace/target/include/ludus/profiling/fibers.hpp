#pragma once

#include <string_view>

#include "ludus/profiling/config.hpp"

// Fibers, coroutines and jobs that may stop on one thread and go on on another.

LUDUS_PROBE_BEGIN

// Call it whenever a fiber starts or resumes, also straight from another. The thread's spans, instants and flows are
// then the fiber's. The address and the name together tell fibers apart; the address is never read.
LUDUS_PROBE_API void EnterFiber([[maybe_unused]] const void* fiber, [[maybe_unused]] std::string_view name) noexcept
    LUDUS_PROBE_OR();
// The thread goes back to its own work.
LUDUS_PROBE_API void LeaveFiber() noexcept LUDUS_PROBE_OR();

LUDUS_PROBE_END
