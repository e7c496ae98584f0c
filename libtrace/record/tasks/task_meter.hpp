#pragma once

#include <memory>

#include "libtrace/record/process/child.hpp"
#include "libtrace/record/process/meter.hpp"

namespace ludus::trace {

namespace stacks {
class Sampler;
}

// Lists the processes of a run, and with `with_waits` the states of their threads, as model/tasks.hpp describes.
// `child` is null for a process that is already running. With a sampler, blocked time gets call stacks; this meter must
// then stop before the sampler's does.
std::unique_ptr<Meter> MakeTaskMeter(const Subject& subject, Child* child, bool with_waits, stacks::Sampler* sampler);

}  // namespace ludus::trace
