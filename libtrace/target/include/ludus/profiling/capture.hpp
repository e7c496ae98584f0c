#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ludus/profiling/gpu.hpp"

// Threads, and a program's capture of itself. Calls that control a capture must not overlap one another; other threads
// may go on recording across them.

LUDUS_PROBE_BEGIN

// Optional: a thread registers itself under its system name when it first records, and leaves when it ends.
LUDUS_PROBE_API void RegisterThreadForTrace([[maybe_unused]] std::string_view thread_name) noexcept LUDUS_PROBE_OR();
LUDUS_PROBE_API void UnregisterThreadForTrace() noexcept LUDUS_PROBE_OR();

// Reserves this many chunks of 96 KiB and starts recording into them. False if that fails, or a capture is active.
LUDUS_PROBE_API bool BeginCapture([[maybe_unused]] std::size_t max_chunks = 64) noexcept LUDUS_PROBE_OR(false);
// Stops what BeginCapture started, and waits for threads that are in the middle of writing an event.
LUDUS_PROBE_API void EndCapture() noexcept LUDUS_PROBE_OR();
LUDUS_PROBE_API bool HasUnexportedTrace() noexcept LUDUS_PROBE_OR(false);

// Of the active capture, or else the latest.
struct TraceHealth {
  std::uint64_t EventsDropped = 0;
  std::uint64_t ChunksInUse = 0;
  std::uint64_t ChunkCapacity = 0;
  std::uint64_t ThreadsRegistered = 0;
  std::uint64_t NamesRefused = 0;  // The registry was full.
};
LUDUS_PROBE_API TraceHealth GetTraceHealth() noexcept LUDUS_PROBE_OR({});

namespace detail {
// In the active or latest capture of BeginCapture. It looks at each event, so it is no part of TraceHealth.
LUDUS_PROBE_API std::uint64_t CountRecordedEvents() noexcept LUDUS_PROBE_OR(0);
}  // namespace detail

// Who is recording this process.
struct RecordingHold {
  char Label[128];
  char Owner[64];
  std::int64_t StartedUnixNs;
  double HeldSeconds;
};
LUDUS_PROBE_API std::optional<RecordingHold> GetRecordingHold() noexcept LUDUS_PROBE_OR(std::nullopt);

// These two are in ludus::probe_export. They write the stopped capture as Chrome JSON, and use it up. False if a
// capture is active, there is nothing to write, a sample is invalid or the writing fails.
LUDUS_PROBE_API bool ExportPerfettoTrace([[maybe_unused]] std::string_view path) noexcept LUDUS_PROBE_OR(false);
LUDUS_PROBE_API bool SerializePerfettoTrace([[maybe_unused]] std::vector<std::uint8_t>& out_bytes,
                                            [[maybe_unused]] BorrowedView<const GpuTraceSample> samples = {},
                                            [[maybe_unused]] const GpuTraceCoverage& coverage = {},
                                            [[maybe_unused]] bool should_include_cpu = true) noexcept
    LUDUS_PROBE_OR(false);

LUDUS_PROBE_END
