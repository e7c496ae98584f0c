#include "libtrace/io/background.hpp"

#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "libtrace/io/busy_thread.hpp"

namespace ludus::trace {

// The thread is kept between tasks, since starting one takes as long as a short task does.
struct Background::Pending {
  std::mutex mutex;
  std::condition_variable changed;
  std::function<void()> task;  // Until it is done.
  std::exception_ptr failure;
  bool closing = false;
  std::thread thread;

  void Serve() {
    std::unique_lock lock(mutex);
    for (;;) {
      changed.wait(lock, [&] { return task || closing; });
      if (!task) return;
      lock.unlock();
      try {
        const BusyThread busy;
        task();
      } catch (...) {
        failure = std::current_exception();
      }
      lock.lock();
      task = nullptr;
      changed.notify_all();
    }
  }
};

Background::Background(unsigned jobs) : threaded_(jobs > 1), pending_(std::make_unique<Pending>()) {}

Background::~Background() {
  if (!pending_->thread.joinable()) return;
  {
    const std::lock_guard lock(pending_->mutex);
    pending_->closing = true;
  }
  pending_->changed.notify_all();
  pending_->thread.join();
}

void Background::Start(std::function<void()> task) {
  Wait();
  try {
    if (threaded_ && !pending_->thread.joinable()) pending_->thread = std::thread(&Pending::Serve, pending_.get());
  } catch (const std::system_error&) {
    threaded_ = false;  // The system has no thread to give.
  }
  if (!threaded_) return task();
  {
    const std::lock_guard lock(pending_->mutex);
    pending_->task = std::move(task);
  }
  pending_->changed.notify_all();
}

bool Background::IsIdle() const {
  const std::lock_guard lock(pending_->mutex);
  return !pending_->task;
}

void Background::Wait() {
  std::unique_lock lock(pending_->mutex);
  pending_->changed.wait(lock, [&] { return !pending_->task; });
  if (pending_->failure) std::rethrow_exception(std::exchange(pending_->failure, nullptr));
}

}  // namespace ludus::trace
