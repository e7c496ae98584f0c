#pragma once

#include <cstdint>

#include "libtrace/model/trace.hpp"
#include "libtrace/record/stacks/record_reader.hpp"

namespace ludus::trace::stacks {

// Makes events of samples whose places have been named.
class SampleWriter {
 public:
  // `process` is the one that was launched or attached to. Each sample weighs `cycles`, unless that is zero.
  SampleWriter(Trace& trace, TrackId process, std::uint64_t cycles);

  void Write(const StackBatch& stack_batch, std::int64_t base_ns, Batch& batch);

 private:
  void MakeFrames(Place& place);
  StackId StackOf(const StackBatch& stack_batch, const StackBatch::Sample& sample);
  TrackId ThreadOf(const StackBatch::Sample& sample);
  void Name(TrackId track, StringId name);

  Trace& trace_;
  TrackId process_;
  std::string weight_;
  DenseMap<std::uint64_t, TrackId> threads_;
  std::vector<StringId> given_names_;  // By track.
};

}  // namespace ludus::trace::stacks
