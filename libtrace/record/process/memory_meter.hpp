#pragma once

#include <memory>

#include "libtrace/record/process/meter.hpp"

namespace ludus::trace {

// Snapshots of the memory of a process and its descendants, and of its control group. It raises the run's
// peak_rss_bytes to the most that it saw.
std::unique_ptr<Meter> MakeMemoryMeter(const Subject& subject, bool with_pss);

}  // namespace ludus::trace
