#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/base/defects.hpp"
#include "libtrace/base/dense_index.hpp"
#include "libtrace/model/event.hpp"
#include "libtrace/model/measures.hpp"
#include "libtrace/model/run.hpp"
#include "libtrace/model/string_table.hpp"

namespace ludus::trace {

// The numbers of these three enums are stored in .sgpt files: append, never renumber.
enum class TrackKind : std::uint32_t { kNone, kProcess, kThread, kAsync, kLegacyAsync, kCounter };
enum class Behaviour : std::uint8_t { kLevel, kCumulative, kCapacity, kPerFrame };
enum class Role : std::uint8_t {
  kNone,
  kGpuLane,        // A thread whose spans are GPU passes.
  kGpuPassTime,    // A series of one GPU pass's durations; the track's name is the pass.
  kGpuFrameTime,   // A series of whole GPU frames' durations.
  kTotalsLane,     // A thread whose spans are totals of other threads' spans, as clang writes them.
  kThreadStates,   // An async track of what a process's threads were doing; see tasks.hpp.
  kProcessLane,    // A thread whose spans are processes; likewise.
  kBenchmarkLane,  // A thread whose spans are the results of benchmarks; see benchmarks.hpp.
  kLast = kBenchmarkLane,
};

std::string_view ToString(Behaviour behaviour);
std::string_view ToString(Role role);
// The first value, for a name that is not known.
Behaviour BehaviourNamed(std::string_view name);
Role RoleNamed(std::string_view name);

// The fields that identify a track. What they hold depends on its kind:
//
//   kind          parent                   label  group     detail
//   process                                pid
//   thread        process                  tid
//   async         process, if ids are its  scope  category  name, if legacy
//   counter       process                  key    name      instance id
//
// An async track holds every operation of its kind, told apart by Event::id, so a million ids cost no memory.
struct TrackKey {
  TrackKind kind = TrackKind::kNone;
  TrackId parent{};
  StringId label{};
  StringId group{};
  StringId detail{};
  StringId origin{};  // Which input of a merge it came from.
  std::uint32_t run = 0;

  bool operator==(const TrackKey&) const = default;
  [[nodiscard]] bool IsAsync() const { return kind == TrackKind::kAsync || kind == TrackKind::kLegacyAsync; }
};

// What may be learnt about a track at any point of its run.
struct TrackInfo {
  StringId name{};
  StringId unit{};
  StringId capacity{};  // The name of the series that bounds this one.
  Behaviour behaviour = Behaviour::kLevel;
  Role role = Role::kNone;

  bool operator==(const TrackInfo&) const = default;
};

// One call in a stack. Stacks share their callers, so the table is a tree.
struct StackFrame {
  StackId caller{};
  StringId function{};
  StringId module{};
  StringId file{};
  std::uint32_t line = 0;
  StringId label{};   // What the source called this frame, which fields that are carried along may refer to.
  StringId fields{};  // Other JSON members that the source gave.

  bool operator==(const StackFrame&) const = default;
};

// The tables that events refer to by index: names, tracks, call stacks and runs. It holds no events. A source fills it
// as it reads, and sinks look things up in it. By the time that an ordered batch is handed over, all that it refers to
// is final.
class Trace {
 public:
  Trace();

  TrackId InternTrack(const TrackKey& key);
  TrackId Process(std::uint32_t run, std::string_view pid);
  TrackId Thread(TrackId process, std::string_view tid);
  // The series is called "name.key", or just "name" when the key is "value".
  TrackId Series(TrackId process, std::string_view name, std::string_view key = "value", std::string_view id = {});

  [[nodiscard]] const TrackKey& Key(TrackId track) const { return track_keys_[Index(track)]; }
  [[nodiscard]] const TrackInfo& Info(TrackId track) const { return track_infos_[Index(track)]; }
  TrackInfo& Info(TrackId track) { return track_infos_[Index(track)]; }
  [[nodiscard]] std::uint32_t TrackCount() const { return track_keys_.size(); }
  [[nodiscard]] const std::vector<TrackId>& TracksOfRun(std::uint32_t run) const;
  [[nodiscard]] TrackId ProcessOf(TrackId track) const;
  // As reports show it and --thread matches it.
  [[nodiscard]] std::string TrackName(TrackId track) const;

  StackId InternStack(const StackFrame& frame);
  // For formats whose samples come before the table that explains them: fill it in later, without making a cycle.
  StackId ReserveStack();
  [[nodiscard]] const StackFrame& Frame(StackId stack) const { return stack_frames_[Index(stack)]; }
  StackFrame& Frame(StackId stack) { return stack_frames_[Index(stack)]; }
  [[nodiscard]] std::uint32_t StackCount() const { return static_cast<std::uint32_t>(stack_frames_.size()); }

  // The run with this index, adding runs up to it as needed.
  Run& EnsureRun(std::uint32_t index);

  // An event's id, made distinct from the same id in another run or another input of a merge.
  [[nodiscard]] std::uint64_t UniqueId(const Event& event) const;

  // Where an event stood in its file, as near as the format allows.
  [[nodiscard]] std::uint64_t OffsetOf(const Event& event) const { return event.position >> position_shift; }

  StringTable strings;
  MeasureTypes measures;
  // The sample types of which a cut has dropped weights.
  std::set<MeasureId> weights_left_out;
  std::deque<Run> runs;
  Defects defects;
  // Things worth telling the user that are nobody's fault, such as records from a newer writer, with their counts.
  // The count is 0 for something that is true of the trace as a whole.
  std::map<std::string, std::uint64_t> notices;
  // Formats with compressed blocks give an event the position (block offset << kBlockShift) + its index in the block.
  static constexpr unsigned kBlockShift = 20;
  unsigned position_shift = 0;

 private:
  DenseIndex<TrackKey> track_keys_;
  std::vector<TrackInfo> track_infos_;
  std::vector<std::vector<TrackId>> tracks_by_run_;
  DenseMap<StackFrame, StackId> stack_ids_;
  std::vector<StackFrame> stack_frames_;
};

}  // namespace ludus::trace
