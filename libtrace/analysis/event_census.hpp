#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "libtrace/model/tasks.hpp"

namespace ludus::trace {

// Events by kind, so that a writer of a few kinds can say what it left out.
class EventCensus {
 public:
  struct Others {
    std::string what;  // As in "frames, instants or counter samples".
    std::uint64_t count = 0;
  };

  // Every recording has the spans of its threads' states and its processes, so leaving them out is not worth a word.
  void Add(const Batch& batch, const Trace& trace) {
    for (const Event& event : batch.events) counts_[Index(event.kind)] += IsAboutTask(event, trace) ? 0 : 1;
  }

  [[nodiscard]] std::uint64_t Count(Kind kind) const { return counts_.at(Index(kind)); }
  // Names of tracks are not among them.
  [[nodiscard]] Others AllBut(std::initializer_list<Kind> kept) const;

 private:
  std::array<std::uint64_t, kKindCount> counts_{};
};

}  // namespace ludus::trace
