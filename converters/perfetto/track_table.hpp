#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "converters/perfetto/tasks.hpp"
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

  // A thread, as its descriptor gave it.
  struct DescribedThread {
    TrackId id;
    Task task;
  };

  TrackTable(Trace& trace, std::uint32_t run) : trace_(trace), run_(run), tasks_(trace, run) {}

  // These throw Malformed. The second is for the descriptor of a process or thread that stands outside any track's.
  std::optional<DescribedThread> Describe(std::string_view descriptor, std::uint64_t offset);
  TrackId Describe(const Task& task, std::uint64_t offset);

  Tasks& tasks() { return tasks_; }
  std::uint32_t NumberOf(std::uint64_t uuid) { return NumberOf(Name{.uuid = uuid}); }
  // For events that give their thread and no uuid.
  std::uint32_t NumberOf(TrackId thread) { return NumberOf(Name{.thread = Index(thread)}); }
  [[nodiscard]] std::uint64_t Uuid(std::uint32_t number) const { return names_[number].uuid; }
  // References last until the next new uuid.
  Track& operator[](std::uint32_t number) { return tracks_[number]; }
  // The model's track of this kind for a uuid that has been described as one. Throws Malformed.
  [[nodiscard]] TrackId Known(std::uint64_t uuid, TrackKind kind) const;

  // Gives the track its `id`. False if it or an ancestor has not been described, unless the run is over.
  // An async track is of one category, and takes that of its first event.
  bool Resolve(std::uint32_t number, StringId category, bool run_is_over);

  [[nodiscard]] Builtin BuiltinOf(std::uint32_t number) const;
  [[nodiscard]] bool IsIncremental(std::uint32_t number) const;
  // A counter's value after its multiplier; nothing if it is out of range.
  [[nodiscard]] std::optional<Number> Scaled(std::uint32_t number, Number value) const;

 private:
  struct Name {
    std::uint64_t uuid = 0;
    std::uint64_t thread = 0;
    bool operator==(const Name&) const = default;
  };
  struct Counter {
    StringId unit{};
    std::int64_t multiplier = 1;
    bool incremental = false;
    Builtin builtin = Builtin::kNone;
  };

  std::uint32_t NumberOf(const Name& name);
  void DescribeOwn(std::uint32_t number, std::string_view own, std::uint64_t offset);
  TrackId DescribeTask(std::uint32_t number, const Task& task, std::uint64_t offset);
  TrackId ProcessUnder(std::uint64_t parent, std::int64_t pid);
  void DescribeCounter(std::uint32_t number, std::string_view counter, std::uint64_t offset);

  Trace& trace_;
  std::uint32_t run_;
  Tasks tasks_;
  DenseIndex<Name> names_;
  std::vector<Track> tracks_;
  DenseMap<std::uint64_t, Counter> counters_;
};

}  // namespace ludus::trace::perfetto
