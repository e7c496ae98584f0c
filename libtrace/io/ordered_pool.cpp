#include "libtrace/io/ordered_pool.hpp"

#include <system_error>
#include <utility>

namespace ludus::trace {

OrderedPool::OrderedPool(unsigned threads, std::function<bool(std::size_t)> fill, std::function<void(std::size_t)> work)
    : thread_count_(threads), fill_(std::move(fill)), work_(std::move(work)), slots_(SlotCount(threads)) {}

OrderedPool::~OrderedPool() {
  {
    const std::lock_guard lock(mutex_);
    exhausted_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void OrderedPool::RunOne(std::unique_lock<std::mutex>& lock) {
  const std::size_t index = started_++ % slots_.size();
  Slot result;
  filling_ = true;
  lock.unlock();
  try {
    result.past_end = !fill_(index);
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
      work_(index);
    } catch (...) {
      result.failure = std::current_exception();
    }
    lock.lock();
  }
  result.done = true;
  slots_[index] = std::move(result);
  changed_.notify_all();
}

void OrderedPool::Serve() {
  std::unique_lock lock(mutex_);
  while (!exhausted_) {
    if (CanStart()) {
      RunOne(lock);
    } else {
      changed_.wait(lock);
    }
  }
}

std::size_t OrderedPool::Next() {
  std::unique_lock lock(mutex_);
  if (std::exchange(holding_, false)) {
    slots_[released_++ % slots_.size()] = {};
    changed_.notify_all();
  }
  try {
    while (started_ >= 2 && !exhausted_ && threads_.size() + 1 < thread_count_)
      threads_.emplace_back([this] { Serve(); });
  } catch (const std::system_error&) {
    thread_count_ = 1;  // The system has no more threads for us; those that we have will do.
  }
  const std::size_t index = released_ % slots_.size();
  while (!slots_[index].done) {
    if (CanStart()) {
      RunOne(lock);
    } else {
      changed_.wait(lock);
    }
  }
  if (slots_[index].failure) std::rethrow_exception(slots_[index].failure);
  if (slots_[index].past_end) return kEnd;
  holding_ = true;
  return index;
}

}  // namespace ludus::trace
