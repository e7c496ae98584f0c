#pragma once

#include <functional>
#include <future>

#include "libtrace/record/stacks/sample_writer.hpp"

namespace ludus::trace::stacks {

// Takes batches of unwound samples through to events. Naming new addresses may take seconds, so a thread of its own
// does that. The recorder's thread, which also keeps the run's time, only makes the events.
class SamplePipeline {
 public:
  // Each sample of the CPU weighs `cycles`, unless that is zero.
  SamplePipeline(const Subject& subject, bool no_inline, std::uint64_t cycles)
      : no_inline_(no_inline), writer_(subject, cycles) {}

  // As Meter::Drain. `take` gives what has been unwound since its last call; once `stopped`, all that is left.
  bool Drain(bool stopped, const std::function<StackBatch()>& take, Batch& batch);

 private:
  bool NameAndWrite(bool stopped, const std::function<StackBatch()>& take, Batch& batch);
  void Name();

  bool no_inline_;
  SampleWriter writer_;
  StackBatch stack_batch_;
  std::int64_t next_take_ns_ = 0;
  std::future<void> naming_;  // Of `stack_batch_`.
};

}  // namespace ludus::trace::stacks
