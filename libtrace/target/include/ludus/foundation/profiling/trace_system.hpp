#pragma once

#include "ludus/foundation/profiling/clock.hpp"

namespace ludus::foundation::profiling {
inline namespace LUDUS_PROBE_ABI {

using ::ludus::profiling::BeginCapture;
using ::ludus::profiling::EndCapture;
using ::ludus::profiling::ExportPerfettoTrace;
using ::ludus::profiling::HasUnexportedTrace;
using ::ludus::profiling::RegisterThreadForTrace;
using ::ludus::profiling::UnregisterThreadForTrace;

struct TraceHealth : ::ludus::profiling::TraceHealth {
  uint64 EventsRecorded = 0;  // By the active or latest BeginCapture.
};

inline TraceHealth GetTraceHealth() noexcept {
  return {::ludus::profiling::GetTraceHealth(), ::ludus::profiling::detail::CountRecordedEvents()};
}

}  // namespace LUDUS_PROBE_ABI
}  // namespace ludus::foundation::profiling
