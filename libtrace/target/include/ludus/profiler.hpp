#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ludus/profiling/blocks.hpp"

// A profiler that the program itself asks: the calls of the Zero engine's `profiler` module. They are in
// ludus::probe_export, any thread may make them, and ludus-profiler(3) is their reference.

namespace ludus::profiler {
inline namespace LUDUS_PROBE_ABI {

using profiling::AddTally;
using profiling::Begin;
using profiling::MarkFrame;
using profiling::Measure;
using profiling::SetCaller;

// The block's milliseconds; nothing if no such block is open on this thread.
inline std::optional<double> Finish(std::string_view name = {}) noexcept {
  const std::optional<std::uint64_t> nanoseconds = profiling::Finish(name);
  return nanoseconds ? std::optional(static_cast<double>(*nanoseconds) / 1e6) : std::nullopt;
}

// False while any recording holds the probe. The owner is by default the thread's caller, or else the process's id.
LUDUS_PROBE_API bool StartCapture([[maybe_unused]] std::string_view label = {},
                                  [[maybe_unused]] std::string_view owner = {}) noexcept LUDUS_PROBE_OR(false);
// JSON: the label, owner, start and age of whatever records this process.
LUDUS_PROBE_API std::optional<std::string> RecordingHold() noexcept LUDUS_PROBE_OR(std::nullopt);
// JSON: the summary of what StartCapture started. It stops no other kind of recording.
LUDUS_PROBE_API std::optional<std::string> StopCapture() noexcept LUDUS_PROBE_OR(std::nullopt);
LUDUS_PROBE_API bool IsCapturing() noexcept LUDUS_PROBE_OR(false);
LUDUS_PROBE_API std::optional<std::string> LastCapture() noexcept LUDUS_PROBE_OR(std::nullopt);
// From now on StopCapture also writes FOLDER/LABEL.json. An empty name ends that.
LUDUS_PROBE_API void SetCaptureFolder([[maybe_unused]] std::string_view folder) noexcept LUDUS_PROBE_OR();

struct ProfilerStat {
  std::string Name;
  std::uint64_t Count = 0;
  double AvgMs = 0;       // Of one run. It keeps its value when the block stops running.
  double AvgFrameMs = 0;  // Of one frame. It falls to zero when the block stops running.
  double MaxMs = 0;
  bool IsLive = true;  // False of a span at a site, whose figures are from the end of the last capture.
};
// The costliest first. The pattern is a glob; an empty one matches all.
LUDUS_PROBE_API std::vector<ProfilerStat> Stats([[maybe_unused]] std::string_view pattern = {}) noexcept
    LUDUS_PROBE_OR({});

struct ProfilerCount {
  std::string Name;
  std::uint64_t Frame = 0;  // In the frame that is in progress.
  std::uint64_t PrevFrame = 0;
  std::uint64_t MaxFrame = 0;
  std::uint64_t Total = 0;
  std::uint64_t Frames = 0;  // How many whole frames PrevFrame and MaxFrame rest on.
};
// By name.
LUDUS_PROBE_API std::vector<ProfilerCount> Counters([[maybe_unused]] std::string_view pattern = {}) noexcept
    LUDUS_PROBE_OR({});

// Why the calling thread's latest call of the profiler or of a session failed; empty if it did not. Finding the probe
// held by another recording is no failure.
LUDUS_PROBE_API const char* LastError() noexcept LUDUS_PROBE_OR("");

}  // namespace LUDUS_PROBE_ABI
}  // namespace ludus::profiler
