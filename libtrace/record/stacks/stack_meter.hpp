#pragma once

#include <memory>

#include "libtrace/record/process/meter.hpp"
#include "libtrace/record/stacks/stack_options.hpp"

namespace ludus::trace {

namespace stacks {
class Sampler;
}

class StackMeter : public Meter {
 public:
  virtual stacks::Sampler& sampler() = 0;
};

// Samples the call stacks of a process and its descendants. For a process that the recorder launches, sampling starts
// at its exec. For one that is already running, it starts now. Null if stacks were not asked for, or if the kernel
// refuses to sample.
std::unique_ptr<StackMeter> MakeStackMeter(const Subject& subject, const StackOptions& options, bool running);

}  // namespace ludus::trace
