#include "libtrace/io/ordered_pool.hpp"

#include <algorithm>
#include <optional>
#include <system_error>
#include <utility>

#include "libtrace/io/busy_thread.hpp"

namespace ludus::trace {
namespace {

// A small file is a few jobs, which are done sooner than a thread starts.
constexpr std::size_t kJobsWorthThreads = 4;

}  // namespace

OrderedPool::OrderedPool(unsigned threads, std::function<bool(std::size_t)> fill, std::function<void(std::size_t)> work)
    : thread_count_(threads),
      fill_(std::move(fill)),
      work_(std::move(work)),
      jobs_(SlotCount(threads)),
      free_slots_(std::max(threads, 1U)) {
  for (std::size_t slot = jobs_.size(); slot-- > 0;) free_slots_[slot / kSlotsPerThread].push_back(slot);
}

OrderedPool::~OrderedPool() {
  {
    const std::lock_guard lock(mutex_);
    exhausted_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void OrderedPool::RunOneOrWait(std::size_t thread, std::unique_lock<std::mutex>& lock) {
  if (filling_ || exhausted_ || free_slots_[thread].empty()) return changed_.wait(lock);
  const std::size_t index = started_++ % jobs_.size();
  Job result;
  result.slot = free_slots_[thread].back();
  free_slots_[thread].pop_back();
  filling_ = true;
  lock.unlock();
  try {
    result.past_end = !fill_(result.slot);
  } catch (...) {
    result.failure = std::current_exception();
  }
  lock.lock();
  filling_ = false;
  if (result.past_end || result.failure) {
    exhausted_ = true;
  } else {
    lock.unlock();
    changed_.notify_all();
    try {
      std::optional<BusyThread> busy;
      if (thread != 0) busy.emplace();
      work_(result.slot);
    } catch (...) {
      result.failure = std::current_exception();
    }
    lock.lock();
  }
  result.done = true;
  jobs_[index] = std::move(result);
  changed_.notify_all();
}

void OrderedPool::Serve(std::size_t thread) {
  std::unique_lock lock(mutex_);
  while (!exhausted_) RunOneOrWait(thread, lock);
}

std::size_t OrderedPool::Next() {
  std::unique_lock lock(mutex_);
  if (std::exchange(holding_, false)) {
    const std::size_t slot = std::exchange(jobs_[released_++ % jobs_.size()], {}).slot;
    free_slots_[slot / kSlotsPerThread].push_back(slot);
    changed_.notify_all();
  }
  try {
    while (started_ >= kJobsWorthThreads && !exhausted_ && threads_.size() + 1 < thread_count_)
      threads_.emplace_back([this, thread = threads_.size() + 1] { Serve(thread); });
  } catch (const std::system_error&) {
    thread_count_ = 1;  // The system has no more threads for us; those that we have will do.
  }
  const std::size_t index = released_ % jobs_.size();
  while (!jobs_[index].done) RunOneOrWait(0, lock);
  if (jobs_[index].failure) std::rethrow_exception(jobs_[index].failure);
  if (jobs_[index].past_end) return kEnd;
  holding_ = true;
  return jobs_[index].slot;
}

}  // namespace ludus::trace
