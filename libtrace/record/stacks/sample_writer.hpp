#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>

#include "libtrace/model/trace.hpp"
#include "libtrace/record/stacks/record_reader.hpp"
#include "libtrace/record/stacks/waiting_samples.hpp"

namespace ludus::trace::stacks {

// Makes events of samples whose places have been named.
class SampleWriter {
 public:
  // `process` is the one that was launched or attached to. Each sample weighs `cycles`, unless that is zero.
  SampleWriter(Trace& trace, TrackId process, std::uint64_t cycles);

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
  void Name(TrackId track, StringId name);

  Trace& trace_;
  TrackId process_;
  Run& run_;
  std::string weight_;
  DenseMap<std::uint64_t, TrackId> threads_;
  std::vector<StringId> given_names_;          // By track.
  std::map<Module*, WaitingSamples> waiting_;  // By the generated code of their process.
  std::deque<WaitingSamples> late_;
  std::set<std::string> troubled_modules_;
};

}  // namespace ludus::trace::stacks
