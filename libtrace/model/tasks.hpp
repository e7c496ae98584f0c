#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "libtrace/model/trace.hpp"

// How a recording says what became of its processes and threads. Both are spans, so they are cut, merged and exported
// like any others. Their tracks have roles, which keep them out of the totals of the program's own spans.

namespace ludus::trace {

inline bool IsAboutTask(const Event& event, const Trace& trace) {
  const Role role = trace.Info(event.track).role;
  return role == Role::kThreadStates || role == Role::kProcessLane;
}

// A stretch that a thread spent in one state is an async span of this category, written by that thread.
inline constexpr std::string_view kThreadStatesCategory = "ludus.thread";

enum class ThreadState : std::uint8_t {
  kRunning,
  kRunnable,  // Waiting for a CPU.
  kBlocked,   // In a sleep, a lock or I/O, or stopped.
};
inline constexpr std::array<std::string_view, 3> kThreadStateNames{"running", "runnable", "blocked"};
// Where only sums are known, they are laid end to end. The length of such a span is true, and its place is not.
inline constexpr std::array<std::string_view, 3> kSummedStateNames{"running, summed", "runnable, summed",
                                                                   "blocked, summed"};

// A fiber has a thread's track. Each stretch for which a real thread ran it is a span of that category too, written by
// the fiber and named by this and the thread's number. The fiber then has the thread's state, and is otherwise blocked.
inline constexpr std::string_view kFiberHostPrefix = "on thread ";
// The numbers of those tracks, and of named frames' and sections', start above those of all real threads and other
// lanes.
inline constexpr std::int64_t kFirstMadeUpThread = 30'000'000;
// The span that stands on a fiber's track while it does not run, and on a thread's while it runs a fiber.
inline constexpr std::string_view kSuspendedName = "[suspended]";

// The types of sample that `record` takes beside those of the CPU.
inline constexpr std::string_view kBlockedSamples = "blocked";
inline constexpr std::string_view kAllocatedSamples = "allocated";
inline constexpr std::string_view kLeakedSamples = "leaked";
inline constexpr std::string_view kPeakSamples = "peak";

// A process is a span of this category, named by its command line. Its measures are its CPU time, and those of the
// counts below that are known. The span without a pid stands for the CPU time that no listed process accounts for.
inline constexpr std::string_view kProcessCategory = "ludus.process";

enum class ProcessCount : std::uint8_t {
  kPid,
  kParentPid,
  kExitCode,
  kSignal,
  kUserTime,
  kSystemTime,
  kPeakResident,
  kRead,
  kWritten,
  kSeenToEnd,  // 1 if the figures were read after it had ended. Otherwise they are lower bounds.
  kWallTime,   // A cut may shorten the span, but all of these are of the whole life.
};
inline constexpr std::array<std::string_view, 11> kProcessCountNames{
    "pid",        "parent_pid",    "exit_code",   "signal", "user_ns", "system_ns", "peak_rss_bytes",
    "read_bytes", "written_bytes", "seen_to_end", "wall_ns"};

// What is known of a process.
class ProcessCounts {
 public:
  std::optional<std::int64_t>& operator[](ProcessCount count) { return counts_.at(Index(count)); }
  const std::optional<std::int64_t>& operator[](ProcessCount count) const { return counts_.at(Index(count)); }

 private:
  std::array<std::optional<std::int64_t>, kProcessCountNames.size()> counts_{};
};

}  // namespace ludus::trace
