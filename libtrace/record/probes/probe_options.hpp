#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ludus::trace {

inline constexpr const char* kNoProbe = "the program does not link the probe; see ludus-probe(3)";

// What a recording asks of the probes that it meets.
struct ProbeOptions {
  static constexpr std::uint64_t kLeastBuffer = 96U << 10U;
  static constexpr std::uint64_t kMostBuffer = std::uint64_t{4} << 30U;
  static constexpr std::size_t kMostSpanEvents = 6;

  std::uint64_t buffer_bytes = 64U << 20U;  // In each process.
  std::optional<std::uint64_t> frame_limit;
  bool hook_frames = false;  // A probe is put into each process that presents. Only of a command.
  bool span_cpu = false;
  bool quick_span_cpu =
      false;  // Unless span_cpu is set: see probe::kQuickCpu. A program without a probe lacks nothing.
  bool span_heap = false;
  std::vector<std::string> span_events{};
  std::uint32_t gpu_level = 3;  // A GpuProfileLevel: kWorkload.
  // Also sample tallies between frame marks, for a live view. A frame's samples then add up to its tally.
  bool tallies_in_progress = false;
  bool follows_waits = false;  // Fibers then say which thread ran them. The recorder sets this.
};

}  // namespace ludus::trace
