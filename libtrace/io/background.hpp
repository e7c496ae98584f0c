#pragma once

#include <functional>
#include <memory>

namespace ludus::trace {

// Runs one task at a time beside the caller, or in line when there is to be only one thread.
class Background {
 public:
  explicit Background(unsigned jobs);
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background();

  // Both wait for the task before, and rethrow what it threw.
  void Start(std::function<void()> task);
  void Wait();
  // True if they would not have to wait for another thread.
  [[nodiscard]] bool IsIdle() const;

 private:
  struct Pending;

  bool threaded_;
  std::unique_ptr<Pending> pending_;
};

}  // namespace ludus::trace
