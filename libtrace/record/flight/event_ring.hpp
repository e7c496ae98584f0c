#pragma once

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "libtrace/model/event.hpp"

namespace ludus::trace {

// Recent events with their text, in the order of their arrival.
class EventRing {
 public:
  static constexpr std::size_t kMostBytes = std::size_t{1} << 30U;

  void Add(const Event& event, std::string_view text) {
    if (chunks_.empty() || chunks_.back().batch.Full()) chunks_.emplace_back();
    Chunk& chunk = chunks_.back();
    chunk.batch.Add(event, text);
    chunk.latest = std::max(chunk.latest, event.End());
    chunk.earliest_end = std::min(chunk.earliest_end, event.End());
    bytes_ += sizeof event + text.size();
  }

  // Forgets what ended before that time. If that leaves too much, it forgets the oldest, and gives the time up to which
  // it did.
  std::optional<std::int64_t> Forget(std::int64_t before) {
    std::optional<std::int64_t> overflowed_until;
    while (!chunks_.empty() && (chunks_.front().latest < before || bytes_ > kMostBytes)) {
      if (chunks_.front().latest >= before) overflowed_until = chunks_.front().latest;
      bytes_ -= chunks_.front().batch.Bytes();
      chunks_.pop_front();
    }
    // A quiet program may take hours to fill one chunk.
    if (chunks_.size() == 1 && chunks_.front().earliest_end < before)
      Sift([&](const Event& event, std::string_view) { return event.End() >= before; });
    return overflowed_until;
  }

  // Shows `keep` every event, and forgets those for which it gives false.
  template <class Keep>
  void Sift(Keep keep) {
    bytes_ = 0;
    for (std::deque<Chunk> old = std::exchange(chunks_, {}); !old.empty(); old.pop_front()) {
      const Batch& batch = old.front().batch;
      for (const Event& event : batch.events) {
        if (keep(event, batch.TextOf(event))) Add(event, batch.TextOf(event));
      }
    }
  }

 private:
  struct Chunk {
    Batch batch;
    std::int64_t latest = INT64_MIN;
    std::int64_t earliest_end = INT64_MAX;
  };

  std::deque<Chunk> chunks_;
  std::size_t bytes_ = 0;
};

}  // namespace ludus::trace
