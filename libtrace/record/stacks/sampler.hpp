#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <future>
#include <mutex>

#include "libtrace/record/stacks/record_reader.hpp"
#include "libtrace/record/stacks/ring.hpp"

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
  // Does not wait.
  void Stop();

 private:
  void Run();
  void ReadUntil(std::int64_t time);

  std::deque<Ring>& rings_;
  RecordReader& reader_;
  std::mutex reading_;
  Descriptor wake_;
  std::atomic<std::int64_t> stop_time_ = INT64_MAX;
  std::future<void> thread_;
};

}  // namespace ludus::trace::stacks
