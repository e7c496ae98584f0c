#pragma once

#include <atomic>
#include <ctime>
#include <string_view>

#include "ludus/profiling/config.hpp"

// Spans, frames, instants, counters and flows, at sites that are known when the program is compiled.

LUDUS_PROBE_BEGIN

// 32-bit FNV-1a.
constexpr std::uint32_t HashZoneName(std::string_view name) noexcept {
  std::uint32_t hash = 2166136261U;
  for (const char byte : name) hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619U;
  return hash;
}

// The macros number their flows from one, and never reach this bit.
inline constexpr std::uint64_t CALLER_FLOW_ID_BIT = std::uint64_t{1} << 63U;

struct ProfileCategory {
  std::uint32_t Id;
  std::string_view Name;
};
inline constexpr ProfileCategory PROFILE_CATEGORY_NONE{0U, std::string_view{}};
constexpr ProfileCategory MakeProfileCategory(std::string_view name) noexcept { return {HashZoneName(name), name}; }

struct ZoneDescriptor {
  std::string_view Name;
  ProfileCategory Category = PROFILE_CATEGORY_NONE;
  std::string_view File{};
  std::uint32_t Line = 0;
  // RegisterSite changes it if another site has it already, so read it afterwards.
  mutable std::uint32_t SiteId = HashZoneName(Name);
};

// Nanoseconds on CLOCK_MONOTONIC, the clock of every capture.
inline std::uint64_t NowTicks() noexcept {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<std::uint64_t>(now.tv_sec) * 1'000'000'000U + static_cast<std::uint64_t>(now.tv_nsec);
}
constexpr std::uint64_t TicksPerNanosecondDenominator() noexcept { return 1; }

#if LUDUS_PROFILING_ENABLED
namespace detail {
// Odd while something records. It lies in shared memory, where a recorder can change it.
extern LUDUS_PROBE_API const std::atomic<std::uint32_t>* capture_number;
}  // namespace detail
inline bool IsCaptureActive() noexcept { return (detail::capture_number->load(std::memory_order_relaxed) & 1U) != 0; }
#else
constexpr bool IsCaptureActive() noexcept { return false; }
#endif

LUDUS_PROBE_API void RegisterSite([[maybe_unused]] const ZoneDescriptor& descriptor) noexcept LUDUS_PROBE_OR();
LUDUS_PROBE_API void BeginSite([[maybe_unused]] std::uint32_t site_id) noexcept LUDUS_PROBE_OR();
LUDUS_PROBE_API void EndSite([[maybe_unused]] std::uint32_t site_id) noexcept LUDUS_PROBE_OR();

// Ends a frame and begins the next, whose number it returns. Frames are counted even while nothing records.
LUDUS_PROBE_API std::uint64_t MarkFrame() noexcept LUDUS_PROBE_OR(0);

namespace detail {

enum class Moment : std::uint8_t { kInstant, kCounter, kFlowStart, kFlowEnd };
LUDUS_PROBE_API void RecordMoment(Moment, std::uint32_t /*site_id*/, std::uint64_t /*value*/) noexcept LUDUS_PROBE_OR();
LUDUS_PROBE_API std::uint64_t StartNumberedFlow(std::uint32_t /*site_id*/) noexcept LUDUS_PROBE_OR(0);

// A macro's site. It needs no initialisation at run time, and registers itself when it is first recorded.
class LazySite {
 public:
  constexpr LazySite(std::string_view name, std::string_view file, std::uint32_t line,
                     ProfileCategory category = PROFILE_CATEGORY_NONE) noexcept
      : name_(name), file_(file), category_(category), line_(line) {}

  std::uint32_t Id() noexcept {
    const std::uint32_t id = id_.load(std::memory_order_acquire);
    return id != 0 ? id : Register();
  }

 private:
  [[gnu::cold, gnu::noinline]] std::uint32_t Register() noexcept {
    const ZoneDescriptor descriptor{name_, category_, file_, line_};
    RegisterSite(descriptor);
    id_.store(descriptor.SiteId, std::memory_order_release);
    return descriptor.SiteId;
  }

  std::string_view name_;
  std::string_view file_;
  ProfileCategory category_;
  std::uint32_t line_;
  std::atomic<std::uint32_t> id_{0};
};

class Scope {
 public:
  explicit Scope(LazySite& site) noexcept {
    if (__builtin_expect(IsCaptureActive(), 0)) BeginSite(id_ = site.Id());
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() {
    if (__builtin_expect(id_ != 0, 0)) EndSite(id_);
  }

 private:
  std::uint32_t id_ = 0;
};

}  // namespace detail

inline void RecordInstant(const ZoneDescriptor& descriptor) noexcept {
  if (IsCaptureActive()) detail::RecordMoment(detail::Moment::kInstant, descriptor.SiteId, 0);
}
inline void SampleCounter(const ZoneDescriptor& descriptor, std::uint64_t value) noexcept {
  if (IsCaptureActive()) detail::RecordMoment(detail::Moment::kCounter, descriptor.SiteId, value);
}
// A flow leaves the calling thread's innermost span, and arrives at the one that finishes it.
inline void StartFlow(const ZoneDescriptor& descriptor, std::uint64_t flow_id) noexcept {
  if (IsCaptureActive())
    detail::RecordMoment(detail::Moment::kFlowStart, descriptor.SiteId, flow_id | CALLER_FLOW_ID_BIT);
}
inline void FinishFlow(const ZoneDescriptor& descriptor, std::uint64_t flow_id) noexcept {
  if (IsCaptureActive())
    detail::RecordMoment(detail::Moment::kFlowEnd, descriptor.SiteId, flow_id | CALLER_FLOW_ID_BIT);
}

LUDUS_PROBE_END
