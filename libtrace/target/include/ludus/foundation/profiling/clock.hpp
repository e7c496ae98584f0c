#pragma once

// This folder gives the probe the Ludus engine's headers and names. ludus-foundation(3) is its reference.

#include <ludus/foundation/base/types.h>

#include "ludus/profiling.hpp"

namespace ludus::foundation::profiling {
inline namespace LUDUS_PROBE_ABI {

using ::ludus::profiling::NowTicks;
using ::ludus::profiling::TicksPerNanosecondDenominator;

}  // namespace LUDUS_PROBE_ABI
}  // namespace ludus::foundation::profiling
