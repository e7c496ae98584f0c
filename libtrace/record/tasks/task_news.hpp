#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libtrace/model/tasks.hpp"

// What goes into the watcher of processes and threads, and what comes out. Times are on the monotonic clock.

namespace ludus::trace {

struct TaskNews {
  enum Kind : std::uint8_t {
    kRunning,
    kPreempted,
    kBlocked,
    kFound,    // It was there before the recording. One of the first three follows, as a guess.
    kStarted,  // By the thread's parent.
    kExec,
    kNamed,
    kEnded,
    kLost,  // Of no thread: some news found no room.
  };

  Kind kind;
  std::int64_t time;
  int pid = 0;
  int tid = 0;
  int parent_pid = 0;
  std::string name{};
};

struct StateInterval {
  std::int64_t begin, end;
  int pid, tid;
  ThreadState state;
  bool summed = false;
};

struct ThreadName {
  int pid, tid;
  std::string name;
};

struct ProcessRecord {
  std::vector<std::string> command;
  std::int64_t begin = 0, end = 0;
  std::optional<std::int64_t> cpu_ns{};
  ProcessCounts counts{};
  bool has_reaped = false;  // Any child.
  bool outlived_recording = false;
};

struct TaskFindings {
  // What may wait while the recorder is held up by its output.
  static constexpr std::size_t kMostIntervals = 1U << 20U;
  static constexpr std::size_t kMostOthers = 1U << 16U;

  std::vector<StateInterval> intervals;
  std::vector<ThreadName> names;
  std::vector<ProcessRecord> processes;
  bool has_gaps = false;

  void Add(const StateInterval& interval) {
    has_gaps |= intervals.size() == kMostIntervals;
    if (interval.end > interval.begin && intervals.size() < kMostIntervals) intervals.push_back(interval);
  }
  void Add(ThreadName name) {
    if (names.size() < kMostOthers) names.push_back(std::move(name));
  }
};

}  // namespace ludus::trace
