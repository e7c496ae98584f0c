#pragma once

#include <memory>
#include <vector>

#include "libtrace/record/counters/perf_events.hpp"
#include "libtrace/record/process/meter.hpp"

namespace ludus::trace {

// Counts perf events in a process and in all its threads and descendants. For a process that the recorder launches,
// counting starts at its exec. For one that is already running, it starts now.
std::unique_ptr<Meter> MakeCounterMeter(const Subject& subject, const std::vector<PerfEvent>& events, bool running,
                                        PerfKernel& kernel = ThisKernel());

}  // namespace ludus::trace
