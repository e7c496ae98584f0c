#pragma once

#include <memory>

#include "libtrace/record/process/child.hpp"
#include "libtrace/record/process/meter.hpp"

namespace ludus::trace {

// Writes the series kProcessWait at the end of a run, if the program's first thread did nearly all of its work.
std::unique_ptr<Meter> MakeWaitMeter(const Subject& subject, const Child& child);

}  // namespace ludus::trace
