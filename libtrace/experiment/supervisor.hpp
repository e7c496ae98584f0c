#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "libtrace/base/error.hpp"
#include "libtrace/experiment/job.hpp"

namespace ludus::trace {

struct Assignment {
  Job* job;
  std::size_t task = 0;
};

struct Supervision {
  bool on_one_cpu = false;
  bool watch_descendants = false;
  std::int64_t deadline_ns = INT64_MAX;       // On the monotonic clock.
  std::function<void(Job&)> while_running{};  // Called often for each job, whose outcome holds its news so far.
};

// A signal told us to stop.
class Interrupted : public Error {
 public:
  Interrupted() : Error("interrupted before there was a verdict") {}
};

// Starts the jobs together and waits for all of them. Throws Interrupted once they have ended, if we were told to stop.
void RunTogether(const std::vector<Assignment>& assignments, const Supervision& how, SignalWatch& signals);

}  // namespace ludus::trace
