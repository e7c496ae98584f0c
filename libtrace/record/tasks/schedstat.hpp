#pragma once

#include <fcntl.h>

#include <cstdint>
#include <optional>
#include <sstream>
#include <string>

#include "libtrace/record/process/own_limits.hpp"

namespace ludus::trace {

// What the scheduler has accounted to a thread since it began. Reading it needs no perf events.
class Schedstat {
 public:
  struct Times {
    std::int64_t running_ns = 0;
    std::int64_t queued_ns = 0;  // A wait for a CPU is added when it ends.
  };

  // Nothing if the thread has gone, or the kernel does not keep these.
  std::optional<Times> Read(int pid, int tid) {
    if (!file_) {
      const std::string path = "/proc/" + std::to_string(pid) + "/task/" + std::to_string(tid) + "/schedstat";
      file_ = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    }
    std::istringstream text(ReadSmallFile(file_.get()).value_or(""));
    if (!CanSpare(file_)) file_.Close();
    Times times;
    std::int64_t turns = 0;
    return text >> times.running_ns >> times.queued_ns >> turns && turns > 0 ? std::optional(times) : std::nullopt;
  }

 private:
  Descriptor file_;
};

}  // namespace ludus::trace
