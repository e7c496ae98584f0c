#pragma once

#include <cstdint>

#include "libtrace/model/event.hpp"

namespace ludus::trace {

// One run, as it is being recorded.
class Execution {
 public:
  Execution() = default;
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  virtual ~Execution() = default;

  // Adds to the batch until it is large or the time comes to flush. False once there is no more of this run.
  virtual bool Fill(std::int64_t flush_at, Batch& batch) = 0;
};

}  // namespace ludus::trace
