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

// Samples the call stacks of a process and its descendants, from now if it is running and else from its next exec. Null
// if that was not asked for, or is refused.
std::unique_ptr<StackMeter> MakeStackMeter(const Subject& subject, const StackOptions& options, bool running);

}  // namespace ludus::trace
