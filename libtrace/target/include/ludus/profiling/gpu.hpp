#pragma once

#include <optional>
#include <string_view>

#include "ludus/profiling/config.hpp"

// GPU work, handed over by the renderer once its timestamps have come back.

LUDUS_PROBE_BEGIN

// Each level keeps what the ones before it do. `ludus-prof record --level` chooses.
enum class GpuProfileLevel : std::uint32_t { kOff, kTiming, kStructure, kWorkload, kVerbose };

// What the active capture keeps, so that a renderer need not gather the rest.
LUDUS_PROBE_API GpuProfileLevel GetGpuProfileLevel() noexcept LUDUS_PROBE_OR(GpuProfileLevel::kOff);

enum class GpuPassKind : std::uint32_t { kCompute, kRender };

struct GpuInterval {
  std::uint64_t BeginNs = 0;
  std::uint64_t EndNs = 0;
};

struct GpuWork {
  std::uint64_t DispatchCount = 0;
  std::uint64_t IndirectDispatchCount = 0;
  std::uint64_t DrawCount = 0;
  std::uint64_t IndirectDrawCount = 0;
  std::uint64_t VertexCount = 0;
  std::uint64_t IndexCount = 0;
  std::uint64_t InstanceCount = 0;
  std::string_view Pipeline{};
  std::uint32_t WorkgroupSize[3] = {};
};

struct GpuPass {
  std::string_view Label;
  GpuPassKind Kind = GpuPassKind::kRender;
  std::optional<GpuInterval> Time{};  // On the device's clock; none without timestamp queries.
  std::uint32_t QuerySetId = 0;
  std::optional<std::uint32_t> GraphPassId{};  // An index into the graph's passes.
  std::optional<GpuWork> Work{};
};

struct GpuResource {
  std::string_view Name;
  std::uint64_t Bytes = 0;
};

struct GpuGraphPass {
  std::string_view Name;
  BorrowedView<const std::uint32_t> Reads{};  // Indexes into the graph's resources.
  BorrowedView<const std::uint32_t> Writes{};
};

struct GpuFrameGraph {
  BorrowedView<const GpuGraphPass> Passes{};
  BorrowedView<const GpuResource> Resources{};
};

// One moment on both clocks.
struct GpuCalibration {
  std::uint64_t DeviceNs = 0;
  std::uint64_t Ticks = 0;  // As from NowTicks.
};

// Kept with a frame while it is in flight.
struct GpuFrameTicket {
  std::uint64_t Frame = 0;
  std::uint64_t SubmissionTicks = 0;
  std::uint32_t Capture = 0;  // Zero if nothing was recording.
};

// Call it as the frame is submitted. The number is MarkFrame's, or any that counts frames.
LUDUS_PROBE_API GpuFrameTicket BeginGpuFrame([[maybe_unused]] std::uint64_t frame) noexcept LUDUS_PROBE_OR({});

// From any thread, at any later time and in any order. Without a calibration the passes have durations but no place.
// False if anything was refused or dropped, or the ticket's capture has stopped.
LUDUS_PROBE_API bool CommitGpuFrame([[maybe_unused]] const GpuFrameTicket& ticket,
                                    [[maybe_unused]] BorrowedView<const GpuPass> passes,
                                    [[maybe_unused]] const GpuFrameGraph& graph = {},
                                    [[maybe_unused]] std::optional<GpuCalibration> calibration = {}) noexcept
    LUDUS_PROBE_OR(false);

// A timing for SerializePerfettoTrace: of a pass, or of a whole frame if it has no PassName.
struct GpuTraceSample {
  std::uint64_t FrameId = 0;        // Not zero.
  std::uint64_t DeviceSession = 0;  // Not zero.
  std::uint64_t SubmissionTicks = 0;
  std::uint64_t CollectionTicks = 0;
  std::uint64_t DurationNanoseconds = 0;
  std::string_view PassName{};
  std::uint64_t ScopeIdentity = 0;  // Zero exactly when there is no PassName.
  std::uint32_t ScopePassIndex = 0;
  std::uint32_t LogicalPassCount = 1;
  bool IsCompute = false;
  std::optional<GpuInterval> Execution{};  // Calibrated to NowTicks.
};

// What the sampling missed.
struct GpuTraceCoverage {
  bool GpuRequested = false;
  bool PassTimingSupported = false;
  std::uint64_t EligibleFrames = 0;
  std::uint64_t InvalidSamples = 0;
  std::uint64_t DroppedSamples = 0;
  std::uint64_t UnresolvedSamples = 0;
  std::uint64_t QueryDroppedPasses = 0;
  std::uint64_t UnresolvedPassBatches = 0;
};

LUDUS_PROBE_END
