#pragma once

#include <memory>
#include <vector>

#include "libtrace/record/meter.hpp"
#include "libtrace/record/perf_events.hpp"

namespace ludus::trace {

// Counts the events in a process that is about to exec, and in every thread and child that it makes.
std::unique_ptr<Meter> MakeCounterMeter(const Subject& subject, const std::vector<PerfEvent>& events);

}  // namespace ludus::trace
