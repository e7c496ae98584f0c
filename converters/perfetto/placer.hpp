#pragma once

#include <cstdint>
#include <string_view>

#include "converters/perfetto/track_table.hpp"
#include "libtrace/order/sorter.hpp"

namespace ludus::trace::perfetto {

// Puts the events of one run on the model's tracks. Two sorts must wait for the run's end, in a sorter that spills:
// those whose track has not been described yet, and flows, whose direction only their order in time gives.
class Placer {
 public:
  Placer(Trace& trace, std::uint32_t run, Resources resources)
      : trace_(trace), run_(run), tracks_(trace, run), waiting_({1, resources.memory / 8}) {}

  TrackTable& tracks() { return tracks_; }

  // `number` is of the track table. An event with one of Chrome's async phases is on the thread that wrote it.
  // Returns the copy, unless it waits or is dropped.
  const Event* Add(Event event, std::string_view text, std::uint32_t number, Batch& batch);
  // `sample` has its value as written, and `total` is the sum of that and the earlier values of its sequence.
  void AddCounter(Event sample, Number total, std::string_view text, std::uint32_t number, Batch& batch);
  // A step or the end of a flow. The first step becomes its start.
  void AddFlow(Event event, std::uint32_t number);
  // At the run's end: adds a batch's worth of what waited; false if nothing is left.
  bool AddWaiting(Batch& batch);

 private:
  bool Place(Event& event, std::uint32_t number);
  bool PlaceCounter(Event& sample, std::uint32_t number);
  void PlaceLegacyAsync(Event& event, TrackId thread);
  void Direct(Event& flow);

  Trace& trace_;
  std::uint32_t run_;
  TrackTable tracks_;
  Sorter waiting_;
  Batch woken_;
  // Whether each recent flow is under way.
  DenseMap<std::uint64_t, std::uint8_t> flows_;
  DenseMap<std::uint64_t, std::uint8_t> older_flows_;
};

}  // namespace ludus::trace::perfetto
