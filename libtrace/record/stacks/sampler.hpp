#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <future>
#include <mutex>

#include "libtrace/record/counters/ring.hpp"
#include "libtrace/record/stacks/record_reader.hpp"

namespace ludus::trace::stacks {

// Empties the rings on a thread that does nothing slow, so that they have room while debug information is being read.
class Sampler {
 public:
  // Both are the sampler's alone until it has stopped.
  Sampler(std::deque<Ring>& rings, RecordReader& reader);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler() { Stop(); }

  // What has been unwound since the last call. After Stop, that is all that came before it.
  StackBatch Take();
  // For a thread that is blocked now, and then for each sample of that wait. Any thread may call these two.
  HeldStack Unwind(int pid, const Registers& registers, const StackCopy& stack, const FramePointerFinder& finder);
  void Add(StackBatch::Sample sample, const HeldStack& stack);
  // Does not wait.
  void Stop();

 private:
  void Run();
  void ReadUntil(std::int64_t time);

  std::deque<Ring>& rings_;
  RecordReader& reader_;
  std::mutex emptying_;  // The rings. It is taken before the next.
  std::mutex reading_;
  Descriptor wake_;
  std::atomic<std::int64_t> stop_time_ = INT64_MAX;
  std::future<void> thread_;
};

}  // namespace ludus::trace::stacks
