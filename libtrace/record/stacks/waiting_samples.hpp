#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "libtrace/symbols/module.hpp"

namespace ludus::trace::stacks {

// The samples of one process whose stacks have generated code with no name yet. A capture cannot rename a frame that it
// has written, and a runtime may write its map late, so they wait here.
class WaitingSamples {
 public:
  struct Sample {
    std::int64_t time;
    TrackId thread;
    Unwound ending;
    std::string weights;
    bool of_heap;
  };

  // `places` go from the innermost out.
  void Add(const Sample& sample, std::span<Place* const> places);
  // Takes the oldest, and fills in its places.
  Sample Take(std::vector<Place*>& places);

  [[nodiscard]] bool empty() const { return samples_.empty(); }
  [[nodiscard]] std::size_t size() const { return samples_.size() + steps_.size(); }
  [[nodiscard]] std::int64_t oldest_time() const { return samples_.front().first.time; }
  [[nodiscard]] const std::set<Place*>& nameless() const { return nameless_; }

 private:
  // Stacks share their outer steps.
  struct Step {
    Place* place;
    std::uint64_t caller;  // One more than its index, or zero.

    bool operator==(const Step&) const = default;
  };

  DenseIndex<Step> steps_;
  std::deque<std::pair<Sample, std::uint64_t>> samples_;  // Each with its innermost step.
  std::set<Place*> nameless_;
  std::set<std::shared_ptr<Module>> modules_;  // They own the places.
};

}  // namespace ludus::trace::stacks
