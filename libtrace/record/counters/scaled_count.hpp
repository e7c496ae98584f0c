#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "libtrace/model/ids.hpp"

namespace ludus::trace {

// What the kernel reports of a counter. With more events than counters, each runs for only part of the time.
struct CounterReading {
  std::uint64_t count = 0;
  std::uint64_t enabled_ns = 0;
  std::uint64_t running_ns = 0;
};

// Joins the readings of one event on the different kinds of core. They are enabled together and run in turns, so their
// running times add. They are read one after another, and only the least enabled time is sure to be covered by that
// sum.
class JoinedReading {
 public:
  CounterReading Of(std::span<const CounterReading> parts) {
    if (parts.size() == 1) return parts[0];
    CounterReading sum{0, UINT64_MAX, 0};
    for (const CounterReading& part : parts)
      sum = {sum.count + part.count, std::min(sum.enabled_ns, part.enabled_ns), sum.running_ns + part.running_ns};
    if (sum.enabled_ns > sum.running_ns + std::min(kOpeningSkewNs, sum.running_ns / 1000))
      missed_ns_ = std::max(missed_ns_, sum.enabled_ns - sum.running_ns);
    return {sum.count, sum.running_ns + missed_ns_, sum.running_ns};
  }

 private:
  // On a running process they are also opened one after another. A turn on a shared counter is ten times as long.
  static constexpr std::uint64_t kOpeningSkewNs = 100'000;

  std::uint64_t missed_ns_ = 0;
};

// Estimates the true count from successive readings. Each stretch is scaled by its own share of running time, so the
// estimate never falls and follows a program that changes phase.
class ScaledCount {
 public:
  // A count from one kind of core says nothing of what happened on another, and is not to be extrapolated.
  explicit ScaledCount(bool extrapolates = true) : extrapolates_(extrapolates) {}

  // False if the counter has not run since the last reading, though it was meant to: there is nothing new to say.
  bool Update(const CounterReading& now) {
    if (now.running_ns == last_.running_ns) return now.running_ns > 0 && now.enabled_ns == last_.enabled_ns;
    const std::uint64_t counted = now.count - last_.count;
    const std::uint64_t enabled = now.enabled_ns - last_.enabled_ns;
    const std::uint64_t running = now.running_ns - last_.running_ns;
    estimate_ += extrapolates_ && enabled > running ? Scale(counted, enabled, running) : counted;
    last_ = now;
    return true;
  }

  // Fills a last stretch in which the counter never ran at the mean rate. False if it never ran at all.
  bool Finish(const CounterReading& now) {
    if (Update(now)) return true;
    if (last_.running_ns == 0) return false;
    if (extrapolates_) estimate_ += Scale(last_.count, now.enabled_ns - last_.enabled_ns, last_.running_ns);
    last_ = now;
    return true;
  }

  [[nodiscard]] std::uint64_t estimate() const { return estimate_; }
  [[nodiscard]] bool IsScaled() const { return last_.running_ns < last_.enabled_ns; }

 private:
  static std::uint64_t Scale(std::uint64_t count, std::uint64_t wanted_ns, std::uint64_t measured_ns) {
    return static_cast<std::uint64_t>(Int128{count} * wanted_ns / measured_ns);
  }

  bool extrapolates_;
  CounterReading last_;
  std::uint64_t estimate_ = 0;
};

}  // namespace ludus::trace
