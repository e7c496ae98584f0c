#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace ludus::trace {

// Runs a stream of jobs on several threads and hands them back in their order.
//
// Each job lives in one of SlotCount() slots, which the owner keeps. A thread first fills a slot (one thread at a
// time, in order) and then works on it (many at once), so the bytes that it read are still in its cache;
// for the same reason a slot always goes to the same thread. The caller of
// Next is one of the threads, and no others start for a stream of one job.
class OrderedPool {
 public:
  static constexpr std::size_t kEnd = SIZE_MAX;

  // `fill` returns false when there are no more jobs.
  OrderedPool(unsigned threads, std::function<bool(std::size_t slot)> fill, std::function<void(std::size_t slot)> work);
  OrderedPool(const OrderedPool&) = delete;
  OrderedPool& operator=(const OrderedPool&) = delete;
  ~OrderedPool();

  static std::size_t SlotCount(unsigned threads) { return threads <= 1 ? 1 : kSlotsPerThread * threads; }

  // The slot of the next job, which is the caller's until the next call, or kEnd. Rethrows what that job threw.
  std::size_t Next();

 private:
  static constexpr std::size_t kSlotsPerThread = 3;

  struct Job {
    std::size_t slot = 0;
    bool done = false;
    bool past_end = false;
    std::exception_ptr failure;
  };

  void RunOneOrWait(std::size_t thread, std::unique_lock<std::mutex>& lock);
  void Serve(std::size_t thread);

  unsigned thread_count_;
  std::function<bool(std::size_t)> fill_;
  std::function<void(std::size_t)> work_;
  std::vector<Job> jobs_;                             // A ring, by sequence number.
  std::vector<std::vector<std::size_t>> free_slots_;  // By thread.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t started_ = 0;
  std::uint64_t released_ = 0;
  bool holding_ = false;
  bool filling_ = false;
  bool exhausted_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace ludus::trace
