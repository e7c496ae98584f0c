#pragma once

#include <cstdint>
#include <optional>

namespace ludus::trace {

// What a recording asks of the probes that it meets.
struct ProbeOptions {
  static constexpr std::uint64_t kLeastBuffer = 96U << 10U;
  static constexpr std::uint64_t kMostBuffer = std::uint64_t{4} << 30U;

  std::uint64_t buffer_bytes = 64U << 20U;  // In each process.
  std::optional<std::uint64_t> frame_limit;
  bool span_cpu = false;
  std::uint32_t gpu_level = 3;  // A GpuProfileLevel: kWorkload.
  // Also sample tallies between frame marks, for a live view. A frame's samples then add up to its tally.
  bool tallies_in_progress = false;
};

}  // namespace ludus::trace
