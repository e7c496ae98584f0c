#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>

#include "libtrace/record/process/meter.hpp"
#include "libtrace/record/stacks/stack_batch.hpp"
#include "libtrace/record/stacks/waiting_samples.hpp"
#include "libtrace/symbols/stack_maker.hpp"

namespace ludus::trace::stacks {

// Makes events of samples whose places have been named.
class SampleWriter {
 public:
  // Each sample of the CPU weighs `cycles`, unless that is zero.
  SampleWriter(const Subject& subject, std::uint64_t cycles);

  // No namer may be at work meanwhile. With `is_last`, no sample waits any longer for its names.
  void Write(const StackBatch& stack_batch, bool is_last, Batch& batch);
  // Writes some of the samples that have done waiting. True if there are more.
  bool WriteLate(Batch& batch);

 private:
  void EndWaits(const StackBatch& stack_batch, bool is_last);
  void Add(const WaitingSamples::Sample& sample, std::span<Place* const> places, Batch& batch);
  TrackId ThreadOf(const StackBatch::Sample& sample);

  Trace& trace_;
  Run& run_;
  std::shared_ptr<ThreadTracks> threads_;
  std::string weight_;
  std::map<Module*, WaitingSamples> waiting_;  // By the generated code of their process.
  std::deque<WaitingSamples> late_;
  StackMaker maker_{trace_, run_};
};

}  // namespace ludus::trace::stacks
