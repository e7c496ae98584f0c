#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "ludus/profiling/gpu.hpp"

// A capture that the program makes of itself, into the bytes of a .sgpt file: the Shade renderer's session. It is in
// ludus::probe_export, and ludus-session(3) is its reference.

LUDUS_PROBE_BEGIN

// As `ludus-prof record --level` spells it.
constexpr const char* GpuProfileLevelName(GpuProfileLevel level) noexcept {
  switch (level) {
    case GpuProfileLevel::kOff: return "off";
    case GpuProfileLevel::kTiming: return "timing";
    case GpuProfileLevel::kStructure: return "structure";
    case GpuProfileLevel::kWorkload: return "workload";
    case GpuProfileLevel::kVerbose: return "verbose";
  }
  return "unknown";
}

struct GpuProfileOptions {
  GpuProfileLevel Level = GpuProfileLevel::kWorkload;
  std::uint64_t FrameLimit = 0;  // Zero: none.
  std::string Note{};
  std::uint64_t ByteBudget = std::uint64_t{256} << 20U;  // Past it there is one warning, and no more. Zero: none.
  // Called on the session's thread. Without it the warning is a line on standard error.
  std::function<void(const std::string& message)> Warn{};
};

// One thread may wait for a session, or ask for its counts, while another stops it.
class GpuProfileSession {
 public:
  explicit GpuProfileSession(GpuProfileOptions options = {}) noexcept : options_(std::move(options)) {}
  GpuProfileSession(const GpuProfileSession&) = delete;
  GpuProfileSession& operator=(const GpuProfileSession&) = delete;
  ~GpuProfileSession() = default;

  // False while any recording holds the probe. A session that has ended may be started again.
  LUDUS_PROBE_API bool Start() noexcept LUDUS_PROBE_OR(false);
  // The whole file; once only, and empty if the session never started or has failed.
  LUDUS_PROBE_API std::vector<std::uint8_t> Stop() noexcept LUDUS_PROBE_OR({});
  // Whether the session has ended, after waiting at most this long for it to.
  LUDUS_PROBE_API bool Wait([[maybe_unused]] std::chrono::nanoseconds most) const noexcept LUDUS_PROBE_OR(true);
  [[nodiscard]] bool IsRunning() const noexcept { return !Wait({}); }
  // Waits for the frame limit, and gives the whole file.
  std::vector<std::uint8_t> Done() noexcept {
    Wait(std::chrono::nanoseconds::max());
    return Stop();
  }

  // The first two count all that was committed before the call. The bytes may be a quarter of a second behind.
  [[nodiscard]] LUDUS_PROBE_API std::uint64_t FrameCount() const noexcept LUDUS_PROBE_OR(0);
  [[nodiscard]] LUDUS_PROBE_API std::uint64_t TopologyCount() const noexcept LUDUS_PROBE_OR(0);
  [[nodiscard]] LUDUS_PROBE_API std::uint64_t ByteCount() const noexcept LUDUS_PROBE_OR(0);

 private:
  class Recording;

  GpuProfileOptions options_;
  std::shared_ptr<Recording> recording_;
};

LUDUS_PROBE_END
