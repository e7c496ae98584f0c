#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "libtrace/model/trace.hpp"

namespace ludus::trace::perfetto {

// The tracks of one run, by uuid. Descriptors may repeat, and may come after the events that use them.
class TrackTable {
 public:
  // What a counter stands for, if it is one that rides on a thread's every event.
  enum class Builtin : std::uint8_t { kNone, kThreadTime, kThreadInstructions };

  struct Track {
    std::uint64_t parent = 0;
    StringId name{};
    TrackId id{};      // None until it is resolved.
    TrackId thread{};  // Who stands as the writer, where `id` is no thread.
    bool described = false;
    bool is_counter = false;
    bool waits = false;  // Its events are put off to the end of the run, when every descriptor is known.
  };

  TrackTable(Trace& trace, std::uint32_t run) : trace_(trace), run_(run) {}

  // Throws Malformed.
  void Describe(std::string_view descriptor, std::uint64_t offset);

  std::uint32_t NumberOf(std::uint64_t uuid);
  [[nodiscard]] std::uint64_t Uuid(std::uint32_t number) const { return uuids_[number]; }
  // References last until the next new uuid.
  Track& operator[](std::uint32_t number) { return tracks_[number]; }
  // The model's track of this kind for a uuid that has been described as one. Throws Malformed.
  [[nodiscard]] TrackId Known(std::uint64_t uuid, TrackKind kind) const;

  // Gives the track its `id`. False if it or an ancestor has not been described, unless the run is over.
  // An async track is of one category, and takes that of its first event.
  bool Resolve(std::uint32_t number, StringId category, bool run_is_over);

  [[nodiscard]] Builtin BuiltinOf(std::uint32_t number) const;
  // A counter's value from what was written, in order; nothing if it is out of range.
  std::optional<Number> Value(std::uint32_t number, Number written, std::uint64_t epoch);

 private:
  struct Counter {
    StringId unit{};
    std::int64_t multiplier = 1;
    bool incremental = false;
    Builtin builtin = Builtin::kNone;
    std::uint64_t epoch = 0;
    Number sum{};
  };

  void DescribeOwn(std::uint32_t number, std::string_view own, std::uint64_t offset);
  TrackId DescribeTask(std::string_view task, bool is_thread, StringId track_name, std::uint64_t offset);
  void DescribeCounter(std::uint32_t number, std::string_view counter, std::uint64_t offset);
  TrackId MainThread(TrackId process);

  Trace& trace_;
  std::uint32_t run_;
  DenseIndex<std::uint64_t> uuids_;
  std::vector<Track> tracks_;
  DenseMap<std::uint64_t, Counter> counters_;
};

}  // namespace ludus::trace::perfetto
