#pragma once

#include <atomic>

namespace ludus::trace {

// Counts a helper thread as busy for as long as this lives. The stages of a pipeline each have helpers of their own, so
// one that may either hand work over or do it itself needs to know whether a core is free.
class BusyThread {
 public:
  BusyThread() { ++count_; }
  BusyThread(const BusyThread&) = delete;
  BusyThread& operator=(const BusyThread&) = delete;
  ~BusyThread() { --count_; }

  // In the whole process.
  static unsigned count() { return count_; }

 private:
  static inline std::atomic<unsigned> count_ = 0;
};

}  // namespace ludus::trace
