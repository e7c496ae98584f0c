#pragma once

#include <algorithm>
#include <vector>

#include "libtrace/model/ids.hpp"
#include "libtrace/target/shared/control.hpp"

namespace ludus::trace {

// Turns a probe's ticks into nanoseconds on the monotonic clock, along straight lines between moments that were read
// on both. One calibration would not do: the kernel keeps adjusting that clock's rate.
class TickClock {
 public:
  explicit TickClock(probe::ClockPair first) { pairs_.push_back(first); }

  void Add(probe::ClockPair pair) {
    if (pair.ticks <= pairs_.back().ticks || pair.ns <= pairs_.back().ns) return;
    if (pairs_.size() == kMostPairs) pairs_.erase(pairs_.begin() + 1, pairs_.begin() + kMostPairs / 2);
    pairs_.push_back(pair);
  }

  // Ticks outside the pairs give the nearer end.
  std::int64_t ToNs(probe::Word ticks) {
    if (ticks - from_.ticks >= width_) [[unlikely]] {
      if (ticks <= pairs_.front().ticks) return pairs_.front().ns;
      if (ticks >= pairs_.back().ticks) return pairs_.back().ns;
      const auto to = std::partition_point(pairs_.begin(), pairs_.end(),
                                           [&](const probe::ClockPair& pair) { return pair.ticks <= ticks; });
      from_ = to[-1];
      width_ = to->ticks - from_.ticks;
      slope_ = static_cast<std::uint64_t>((Int128{to->ns - from_.ns} << kSlopeBits) / width_);
    }
    return from_.ns + static_cast<std::int64_t>(Int128{ticks - from_.ticks} * slope_ >> kSlopeBits);
  }

 private:
  static constexpr std::size_t kMostPairs = 8192;
  static constexpr unsigned kSlopeBits = 40;

  std::vector<probe::ClockPair> pairs_;
  probe::ClockPair from_;
  probe::Word width_ = 0;
  std::uint64_t slope_ = 0;
};

}  // namespace ludus::trace
