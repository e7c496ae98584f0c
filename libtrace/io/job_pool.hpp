#pragma once

#include <vector>

#include "libtrace/io/ordered_pool.hpp"

namespace ludus::trace {

// An OrderedPool with a Job in each slot. Its threads end when it does, so declare it after all that they use.
template <class Job>
class JobPool {
 public:
  // `fill` returns false when there are no more jobs. A Job is used again, and still holds what it held.
  template <class Fill, class Work>
  JobPool(unsigned threads, Fill fill, Work work)
      : jobs_(OrderedPool::SlotCount(threads)),
        pool_(
            threads, [this, fill](std::size_t slot) { return fill(jobs_[slot]); },
            [this, work](std::size_t slot) { work(jobs_[slot]); }) {}

  // The next job, which is the caller's until the next call, or null at the end. Rethrows what that job threw.
  Job* Next() {
    const std::size_t slot = pool_.Next();
    return slot == OrderedPool::kEnd ? nullptr : &jobs_[slot];
  }

 private:
  std::vector<Job> jobs_;
  OrderedPool pool_;
};

}  // namespace ludus::trace
