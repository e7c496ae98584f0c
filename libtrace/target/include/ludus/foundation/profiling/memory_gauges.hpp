#pragma once

#include "ludus/foundation/profiling/clock.hpp"

namespace ludus::foundation::profiling {
inline namespace LUDUS_PROBE_ABI {

// The domains that it samples are those of ludus::profiling::MemoryDomain.
using ::ludus::profiling::RecordMemoryGauges;

}  // namespace LUDUS_PROBE_ABI
}  // namespace ludus::foundation::profiling
