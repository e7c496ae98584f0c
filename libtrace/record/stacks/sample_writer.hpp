#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>

#include "libtrace/record/process/meter.hpp"
#include "libtrace/record/stacks/stack_batch.hpp"
#include "libtrace/record/stacks/waiting_samples.hpp"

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
  void MakeFrames(Place& place);
  void NoteProblem(const Module& module, std::string_view problem);
  void EndWaits(const StackBatch& stack_batch, bool is_last);
  void Add(const WaitingSamples::Sample& sample, std::span<Place* const> places, Batch& batch);
  StackId StackOf(std::span<Place* const> places, Unwound ending);
  TrackId ThreadOf(const StackBatch::Sample& sample);

  Trace& trace_;
  Run& run_;
  std::shared_ptr<ThreadTracks> threads_;
  std::string weight_;
  std::map<Module*, WaitingSamples> waiting_;  // By the generated code of their process.
  std::deque<WaitingSamples> late_;
  std::set<std::string> troubled_modules_;
};

}  // namespace ludus::trace::stacks
