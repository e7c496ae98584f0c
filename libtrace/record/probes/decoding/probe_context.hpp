#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "libtrace/base/limits.hpp"
#include "libtrace/record/probes/decoding/probe_names.hpp"
#include "libtrace/record/probes/decoding/tick_clock.hpp"

namespace ludus::trace {

// The spans that came without one of their counts.
struct UnreadCounts {
  std::uint64_t spans = 0;
  int error = 0;  // Why a thread could not open the counter, if one said.
};

// The names that programs make at run time. A Trace never forgets a name, so only so many are taken.
class RunTimeNames {
 public:
  static constexpr std::size_t kMost = 16384;

  // Nothing if it is new and there is no room.
  std::optional<StringId> Intern(std::string_view text, StringTable& strings);
  [[nodiscard]] std::size_t size() const { return known_.size(); }
  [[nodiscard]] bool overflowed() const { return overflowed_; }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::unordered_map<std::string, StringId, Hash, std::equal_to<>> known_;
  bool overflowed_ = false;
};

// What the readers of all the probes in one run share.
struct ProbeRun {
  Trace& trace;
  std::uint32_t index;
  TickClock clock;
  bool live = true;  // The clock is to be read as events come.
  bool use_tsc = false;
  ProbeManifest manifest{};
  // For each count that spans carry: its type, and how many spans came without it.
  std::vector<MeasureId> count_types{};
  std::vector<UnreadCounts> unread_counts{};
  std::size_t most_tracks = kTrackLimit.most;
  std::uint64_t merged_threads = 0;  // Those that came when there were too many tracks to give each its own.
  std::uint64_t refused_names = 0;
  // Gives a thread's track, where other measurements have threads too.
  std::function<TrackId(int pid, int tid)> shared_track{};

  bool follows_waits = false;
  RunTimeNames run_time_names{};
  std::uint32_t made_up_threads = 0;

  [[nodiscard]] Run& run() const { return trace.runs[index]; }
  // Running into the limit on tracks would end the whole recording, so they are given out more sparingly near it.
  [[nodiscard]] bool IsShortOfTracks() const { return trace.TrackCount() > most_tracks / 4 * 3; }
  [[nodiscard]] bool IsOutOfTracks() const { return trace.TrackCount() > most_tracks / 8 * 7; }
  // On the main thread of that process.
  [[nodiscard]] Event Loss(int pid, std::int64_t time, std::uint64_t count, std::string_view what) const;
  // Once every probe has been read. Adds to the run's `unavailable`.
  void DescribeShortfalls() const;
};

// One process of that run. It gets a track only once it has something to put on it.
class ProbedProcess {
 public:
  // The ids of flows in any process but the leader mean nothing outside it.
  ProbedProcess(ProbeRun& probe_run, const probe::Region& region, int pid, std::string name, bool leads)
      : run(probe_run),
        names(region, probe_run.trace.strings, probe_run.manifest),
        flow_flags(leads ? 0U : unsigned{kLocalId}),
        pid_(pid),
        name_(std::move(name)) {}

  TrackId Track() {
    if (track_ != TrackId::kNone) return track_;
    track_ = run.trace.Process(run.index, std::to_string(pid_));
    if (StringId& name = run.trace.Info(track_).name; name == StringId::kEmpty) name = run.trace.strings.Intern(name_);
    return track_;
  }
  TrackId TrackOfThread(int tid) {
    const TrackId process = Track();
    const int outer = outer_tid(tid);
    return run.shared_track ? run.shared_track(pid_, outer) : run.trace.Thread(process, std::to_string(outer));
  }
  // For what is no thread but nests like one, such as a fiber. None if no track is left.
  TrackId MakeUpThread(std::string_view name);
  [[nodiscard]] bool CanHaveTrack() const { return track_ != TrackId::kNone || !run.IsOutOfTracks(); }
  Event Loss(std::int64_t time, std::uint64_t count, std::string_view what) {
    if (CanHaveTrack()) Track();  // So that it has its name.
    return run.Loss(pid_, time, count, what);
  }

  ProbeRun& run;
  ProbeNames names;
  unsigned flow_flags;
  // In namespaces of its own, the process has other numbers for its threads, and its monotonic clock may be ahead.
  std::function<int(int)> outer_tid = std::identity();
  std::int64_t clock_ahead_ns = 0;

 private:
  int pid_;
  std::string name_;
  TrackId track_{};
};

}  // namespace ludus::trace
