#include "libtrace/io/background.hpp"

#include <future>

namespace ludus::trace {

struct Background::Pending {
  std::future<void> result;
};

Background::Background(unsigned jobs) : threaded_(jobs > 1), pending_(std::make_unique<Pending>()) {}

Background::~Background() = default;

void Background::Start(std::function<void()> task) {
  Wait();
  if (threaded_) {
    // Deferred only if the system has no thread to give.
    pending_->result = std::async(std::launch::async | std::launch::deferred, std::move(task));
  } else {
    task();
  }
}

bool Background::IsIdle() const {
  return !pending_->result.valid() || pending_->result.wait_for(std::chrono::seconds(0)) != std::future_status::timeout;
}

void Background::Wait() {
  if (pending_->result.valid()) pending_->result.get();
}

}  // namespace ludus::trace
