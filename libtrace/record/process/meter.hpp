#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "libtrace/io/clock.hpp"
#include "libtrace/model/trace.hpp"
#include "libtrace/record/process/thread_tracks.hpp"

namespace ludus::trace {

// The run that a meter writes into.
struct Subject {
  Trace& trace;
  Run& run;
  TrackId process;
  int pid;
  // Lists the descendants that no longer have a parent to be found by.
  std::function<std::vector<int>()> orphans = [] { return std::vector<int>(); };
  std::shared_ptr<ThreadTracks> threads = std::make_shared<ThreadTracks>(trace, process);
};

// One kind of measurement of one run. What it cannot measure goes in the run's `unavailable`.
class Meter {
 public:
  Meter() = default;
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  virtual ~Meter() = default;

  // The run's clock has started, and the program is running.
  virtual void Begin() {}
  // `time` counts from the run's start, and is the same for every meter.
  virtual void Sample(std::int64_t time, Batch& batch) = 0;
  // For a meter that the target fills, called every few milliseconds. True if more is waiting than suits one batch.
  virtual bool Drain(Batch& /*batch*/) { return false; }
  // The run is over. Drain is called until it says false, which it must come to.
  virtual void Stop() {}
  // After the last Sample and Drain, once the run's outcome is known.
  virtual void Finish(std::int64_t time, Batch& batch) = 0;
};

inline Event CounterEvent(TrackId series, std::int64_t time, std::uint64_t value) {
  return {.time = time, .value = static_cast<std::int64_t>(value), .track = series, .kind = Kind::kCounter};
}

}  // namespace ludus::trace
