#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace workloads {

// Each worker takes the newest job of its own queue, or else steals the oldest of another's. Worker 0 is the caller.
class Pool {
 public:
  using Job = std::function<void()>;

  explicit Pool(std::size_t workers);
  ~Pool();

  // Returns when all have been done.
  void Run(const std::vector<Job>& jobs);

 private:
  const Job* Take(std::size_t worker);
  void WorkUntil(std::size_t worker, const std::function<bool()>& done);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::deque<const Job*>> queues_;
  std::size_t unfinished_ = 0;
  bool closing_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace workloads
