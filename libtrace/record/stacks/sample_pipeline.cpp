#include "libtrace/record/stacks/sample_pipeline.hpp"

namespace ludus::trace::stacks {

bool SamplePipeline::Drain(bool stopped, const std::function<StackBatch()>& take, Batch& batch) {
  const bool more = NameAndWrite(stopped, take, batch);
  return writer_.WriteLate(batch) || more;
}

// True if there is more to write at once.
bool SamplePipeline::NameAndWrite(bool stopped, const std::function<StackBatch()>& take, Batch& batch) {
  constexpr std::int64_t kTakeEveryNs = 50'000'000;
  if (naming_.valid()) {
    if (!stopped && naming_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
    naming_.get();
    writer_.Write(std::exchange(stack_batch_, {}), stopped, batch);
  }
  if (!stopped && ClockNs() < next_take_ns_) return false;
  next_take_ns_ = ClockNs() + kTakeEveryNs;
  stack_batch_ = take();
  if (stack_batch_.unnamed.empty()) {
    writer_.Write(std::exchange(stack_batch_, {}), stopped, batch);
    return false;
  }
  naming_ = std::async(std::launch::async, [this] { Name(); });
  return stopped;
}

void SamplePipeline::Name() {
  for (Place* place : stack_batch_.unnamed) {
    place->calls = place->module.namer().CallsAt(place->offset);
    if (no_inline_ && place->module.name() != kKernel) place->calls.resize(1);
  }
}

}  // namespace ludus::trace::stacks
