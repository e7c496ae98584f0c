#pragma once

#include <cstring>
#include <memory>
#include <new>
#include <vector>

#include <ludus/foundation/containers/array.hpp>
#include <ludus/foundation/containers/borrowed_view.hpp>

#include "ludus/foundation/profiling/clock.hpp"

namespace ludus::foundation::profiling {
inline namespace LUDUS_PROBE_ABI {

// The members of these two are in the engine's order, which designated initializers depend on.
struct GpuTraceSample {
  uint64 SubmissionTicks = 0;
  uint64 CollectionTicks = 0;
  uint64 DurationNanoseconds = 0;
  uint64 FrameId = 0;
  uint64 DeviceSession = 0;
  BorrowedView<const char> PassName{};
  uint64 ScopeIdentity = 0;
  uint32 ScopePassIndex = 0;
  uint32 LogicalPassCount = 1;
  bool IsCompute = false;
  bool IsRayTracing = false;  // Not exported.
  bool HasExecutionInterval = false;
  uint64 ExecutionStartTicks = 0;
  uint64 ExecutionEndTicks = 0;
  uint64 ClockUncertaintyNanoseconds = 0;  // Not exported.
};

struct GpuTraceCoverage {
  bool IsGpuRequested = false;
  bool IsPassTimingSupported = false;
  uint64 EligibleFrames = 0;
  uint64 InvalidSamples = 0;
  uint64 DroppedSamples = 0;
  uint64 UnresolvedSamples = 0;
  uint64 QueryDroppedPasses = 0;
  uint64 UnresolvedPassBatches = 0;
};

namespace probe_detail {

inline ::ludus::profiling::GpuTraceSample SampleOf(const GpuTraceSample& given) noexcept {
  ::ludus::profiling::GpuTraceSample sample{
      given.FrameId,         given.DeviceSession,       given.SubmissionTicks,
      given.CollectionTicks, given.DurationNanoseconds, {given.PassName.GetData(), given.PassName.GetSize()},
      given.ScopeIdentity,   given.ScopePassIndex,      given.LogicalPassCount,
      given.IsCompute};
  if (given.HasExecutionInterval) sample.Execution = {given.ExecutionStartTicks, given.ExecutionEndTicks};
  return sample;
}

// Bytes is the engine's Array, or the stand-in for it.
template <class Bytes>
bool HandOver(std::vector<uint8>& bytes, Bytes& out_bytes) noexcept {
  if constexpr (std::is_base_of_v<std::vector<uint8>, Bytes>) {
    out_bytes.swap(bytes);
  } else {
    Bytes copy;
    if (!copy.TryResize(bytes.size())) return false;
    std::memcpy(copy.GetData(), bytes.data(), bytes.size());
    out_bytes = std::move(copy);
  }
  return true;
}

}  // namespace probe_detail

inline bool SerializePerfettoTrace(Array<uint8>& out_bytes, BorrowedView<const GpuTraceSample> samples = {},
                                   const GpuTraceCoverage& coverage = {}, bool should_include_cpu = true) noexcept {
  using Sample = ::ludus::profiling::GpuTraceSample;
  if (!samples.IsValid()) return false;
  const std::unique_ptr<Sample[]> converted(new (std::nothrow) Sample[samples.GetSize()]);
  if (!converted) return false;
  for (usize index = 0; index < samples.GetSize(); ++index) {
    if (!samples[index].PassName.IsValid()) return false;
    converted[index] = probe_detail::SampleOf(samples[index]);
  }
  std::vector<uint8> bytes;
  return ::ludus::profiling::SerializePerfettoTrace(
             bytes, {converted.get(), samples.GetSize()},
             {coverage.IsGpuRequested, coverage.IsPassTimingSupported, coverage.EligibleFrames, coverage.InvalidSamples,
              coverage.DroppedSamples, coverage.UnresolvedSamples, coverage.QueryDroppedPasses,
              coverage.UnresolvedPassBatches},
             should_include_cpu) &&
         probe_detail::HandOver(bytes, out_bytes);
}

}  // namespace LUDUS_PROBE_ABI
}  // namespace ludus::foundation::profiling
