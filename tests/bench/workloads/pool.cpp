#include "pool.hpp"

#include <ludus/profiling.hpp>

namespace workloads {

Pool::Pool(std::size_t workers) : queues_(workers) {
  for (std::size_t worker = 1; worker < workers; ++worker)
    threads_.emplace_back([this, worker] { WorkUntil(worker, [this] { return closing_; }); });
}

Pool::~Pool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Pool::Run(const std::vector<Job>& jobs) {
  LUDUS_PROFILE_SCOPE("RunJobs");
  {
    const std::lock_guard lock(mutex_);
    for (const Job& job : jobs) queues_[unfinished_++ % queues_.size()].push_back(&job);
  }
  changed_.notify_all();
  WorkUntil(0, [this] { return unfinished_ == 0; });
}

const Pool::Job* Pool::Take(std::size_t worker) {
  for (std::size_t step = 0; step < queues_.size(); ++step) {
    std::deque<const Job*>& queue = queues_[(worker + step) % queues_.size()];
    if (queue.empty()) continue;
    const auto place = step == 0 ? queue.end() - 1 : queue.begin();
    const Job* job = *place;
    queue.erase(place);
    return job;
  }
  return nullptr;
}

void Pool::WorkUntil(std::size_t worker, const std::function<bool()>& done) {
  for (std::unique_lock lock(mutex_); !done();) {
    const Job* job = Take(worker);
    if (job == nullptr) {
      changed_.wait(lock);
      continue;
    }
    lock.unlock();
    (*job)();
    lock.lock();
    if (--unfinished_ == 0) changed_.notify_all();
  }
}

}  // namespace workloads
