#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "converters/perf_data/machine.hpp"
#include "converters/perf_data/sample.hpp"
#include "libtrace/symbols/stack_maker.hpp"

namespace ludus::trace::perf_data {

// Throws Error if the event's stacks need unwinding and are of another kind of processor than this one.
void CheckCanUnwind(const SampledEvent& event, const Description& description);

// Turns a sample's address, call chain, branches or copy of the stack into a stack of the trace.
class StackReader {
 public:
  StackReader(const Description& description, Machine& machine, Trace& trace);

  StackId StackOf(const Sample& sample, const SampledEvent& event);

 private:
  using Place = stacks::Place;
  using Unwound = stacks::Unwound;

  // Adds the kernel's part to `places_`, and leaves the program's in `user_chain_`.
  Unwound SplitChain(const Sample& sample, const SampledEvent& event);
  // These three add the program's part.
  void FollowChain(const Sample& sample);
  Unwound FollowBranches(const Sample& sample);
  Unwound UnwindCopy(const Sample& sample, const SampledEvent& event);
  void PutSampledPlaceFirst(const Sample& sample);

  // These give a place that has its frames.
  Place* KernelPlace(std::uint64_t address);
  Place* UserPlace(const Sample& sample, std::uint64_t address);
  Place* Named(Place& place);

  const Description& description_;
  Machine& machine_;
  Trace& trace_;
  stacks::StackMaker maker_;
  std::size_t places_named_ = 0;
  std::shared_ptr<stacks::Module> kernel_entry_module_, unknown_module_, guest_module_;
  Place *kernel_entry_, *unknown_, *guest_;
  std::vector<Place*> places_;  // Of the sample in hand, from the innermost out.
  std::vector<std::uint64_t> user_chain_;
};

}  // namespace ludus::trace::perf_data
