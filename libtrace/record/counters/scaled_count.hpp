#pragma once

#include <cstdint>

#include "libtrace/model/ids.hpp"

namespace ludus::trace {

// What the kernel reports of a counter. With more events than counters, each runs for only part of the time.
struct CounterReading {
  std::uint64_t count = 0;
  std::uint64_t enabled_ns = 0;
  std::uint64_t running_ns = 0;
};

// Estimates the true count from successive readings. Each stretch is scaled by its own share of running time, so the
// estimate never falls and follows a program that changes phase.
class ScaledCount {
 public:
  // False if the counter has not run since the last reading, though it was meant to: there is nothing new to say.
  bool Update(const CounterReading& now) {
    if (now.running_ns == last_.running_ns) return now.running_ns > 0 && now.enabled_ns == last_.enabled_ns;
    const std::uint64_t counted = now.count - last_.count;
    const std::uint64_t enabled = now.enabled_ns - last_.enabled_ns;
    const std::uint64_t running = now.running_ns - last_.running_ns;
    estimate_ += enabled > running ? Scale(counted, enabled, running) : counted;
    last_ = now;
    return true;
  }

  // Fills a last stretch in which the counter never ran at the mean rate. False if it never ran at all.
  bool Finish(const CounterReading& now) {
    if (Update(now)) return true;
    if (last_.running_ns == 0) return false;
    estimate_ += Scale(last_.count, now.enabled_ns - last_.enabled_ns, last_.running_ns);
    last_ = now;
    return true;
  }

  [[nodiscard]] std::uint64_t estimate() const { return estimate_; }
  [[nodiscard]] bool IsScaled() const { return last_.running_ns < last_.enabled_ns; }

 private:
  static std::uint64_t Scale(std::uint64_t count, std::uint64_t wanted_ns, std::uint64_t measured_ns) {
    return static_cast<std::uint64_t>(Int128{count} * wanted_ns / measured_ns);
  }

  CounterReading last_;
  std::uint64_t estimate_ = 0;
};

}  // namespace ludus::trace
