#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "libtrace/model/event.hpp"

namespace ludus::trace {

// Chooses the spans to draw, in bounded memory: the longest of all, and the longest around each of the slowest frames.
class SpanSelection {
 public:
  static constexpr std::size_t kMostLongest = 12'000;

  struct Span {
    std::uint64_t begin;  // On the timeline.
    std::uint64_t duration;
    TrackId track;
    StringId name;
    std::uint64_t number = 0;  // Among all that were added.
  };

  // In the order in which they begin.
  void Add(Span span);
  // Once the spans that begin in it have been added.
  void AddFrame(std::uint64_t begin, std::uint64_t duration);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  // The `most` longest, and for each of the slowest frames an eighth as many, in the order in which they were added.
  [[nodiscard]] std::vector<Span> Chosen(std::size_t most) const;

 private:
  struct SlowFrame {
    std::uint64_t duration;
    std::vector<Span> spans;
  };

  std::vector<Span> longest_;  // A heap, with the shortest on top.
  std::deque<Span> recent_;
  std::vector<SlowFrame> slow_frames_;  // Slowest first.
  std::uint64_t count_ = 0;
};

}  // namespace ludus::trace
