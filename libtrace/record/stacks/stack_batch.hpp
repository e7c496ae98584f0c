#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "libtrace/symbols/processes.hpp"

namespace ludus::trace::stacks {

// The samples of a stretch of time, unwound.
struct StackBatch {
  struct Sample {
    std::int64_t time;  // On the monotonic clock.
    int pid, tid;
    Unwound ending;
    std::string weights{};                     // As an event's text. Empty for a sample of the CPU.
    bool of_heap = false;                      // It sums allocations from the whole run, and so has no time.
    std::optional<std::string> thread_name{};  // If that is news.
    std::size_t first_place = 0, end_place = 0;
  };

  std::vector<Sample> samples;
  std::vector<Place*> places;
  std::vector<Place*> unnamed;
  std::vector<std::shared_ptr<Module>> retired;
  std::vector<std::shared_ptr<Module>> borrowed;  // By samples that were added after their process may have ended.
  std::uint64_t lost = 0;                         // By the kernel.
  std::uint64_t dropped = 0;                      // By us.
  std::uint64_t throttled = 0;
};

// Fills one batch after another, and lists in each the places that have yet to be named.
class StackGatherer {
 public:
  // `places` go from the innermost out.
  void Add(StackBatch::Sample sample, std::span<Place* const> places) {
    sample.first_place = batch_.places.size();
    batch_.places.insert(batch_.places.end(), places.begin(), places.end());
    sample.end_place = batch_.places.size();
    batch_.samples.push_back(std::move(sample));
    for (Place* const place : places) {
      if (place->listed_in == batch_number_ || (place->listed_in != 0 && !place->module.Changes())) continue;
      place->listed_in = batch_number_;
      batch_.unnamed.push_back(place);
    }
  }

  StackBatch Take() {
    ++batch_number_;
    batch_.retired = processes_.TakeRetired();
    return std::exchange(batch_, {});
  }

  StackBatch& batch() { return batch_; }
  Processes& processes() { return processes_; }

 private:
  Processes processes_;
  StackBatch batch_;
  std::uint64_t batch_number_ = 1;
};

}  // namespace ludus::trace::stacks
