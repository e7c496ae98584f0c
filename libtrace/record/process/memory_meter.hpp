#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "libtrace/record/process/meter.hpp"

namespace ludus::trace {

// Snapshots of the memory of a process and its descendants, and of its control group. It raises the run's
// peak_rss_bytes to the most that it saw. `orphans` lists the descendants that no longer have a parent to be found by.
std::unique_ptr<Meter> MakeMemoryMeter(const Subject& subject, bool with_pss,
                                       std::function<std::vector<int>()> orphans);

}  // namespace ludus::trace
