#pragma once

#include <memory>
#include <vector>

#include "libtrace/record/counters/perf_events.hpp"
#include "libtrace/record/process/meter.hpp"

namespace ludus::trace {

// Counts the events in a process and in every thread and child that it makes: from its next exec, or if it is running
// already from now, in all the threads and descendants that it has.
std::unique_ptr<Meter> MakeCounterMeter(const Subject& subject, const std::vector<PerfEvent>& events, bool running,
                                        PerfKernel& kernel = ThisKernel());

}  // namespace ludus::trace
