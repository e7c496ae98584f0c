#pragma once

#include <atomic>

#include "ludus/foundation/profiling/integration.hpp"

// The engine's macros. Three have the names of the probe's own, and take their place in a file that includes this
// header: here a name is spelt as it is written, as in LUDUS_PROFILE_SCOPE(Physics). A string literal works too.

namespace ludus::foundation::profiling {
inline namespace LUDUS_PROBE_ABI {

// A span at a registered site, to the end of the block.
class ScopedZone {
 public:
  explicit ScopedZone(const ZoneDescriptor& descriptor) noexcept : site_(IsCaptureActive() ? descriptor.SiteId : 0) {
    if (site_ != 0) BeginSite(site_);
  }
  ScopedZone(const ScopedZone&) = delete;
  ScopedZone& operator=(const ScopedZone&) = delete;
  ~ScopedZone() {
    if (site_ != 0) EndSite(site_);
  }

 private:
  uint32 site_;
};

namespace probe_detail {

constexpr std::string_view Unquoted(std::string_view spelling) noexcept {
  return spelling.size() >= 2 && spelling.front() == '"' ? spelling.substr(1, spelling.size() - 2) : spelling;
}

// A viewer joins the ends of a flow only if they have one name, and the engine names only the start. So the sites of
// the latest flows are remembered, each beside the low half of its flow's id.
inline std::atomic<uint64>& FlowSlot(uint64 flow) noexcept {
  static std::atomic<uint64> slots[16384];
  return slots[flow % std::size(slots)];
}

inline uint64 FlowOut(uint32 site) noexcept {
  const uint64 flow = ::ludus::profiling::detail::StartNumberedFlow(site);
  FlowSlot(flow).store(flow << 32U | site, std::memory_order_relaxed);
  return flow;
}

inline void FlowIn(uint64 flow) noexcept {
  const uint64 slot = FlowSlot(flow).load(std::memory_order_relaxed);
  const uint32 site = slot >> 32U == static_cast<uint32>(flow) ? static_cast<uint32>(slot) : 0;
  ::ludus::profiling::detail::RecordMoment(::ludus::profiling::detail::Moment::kFlowEnd, site, flow);
}

}  // namespace probe_detail
}  // namespace LUDUS_PROBE_ABI
}  // namespace ludus::foundation::profiling

#undef LUDUS_PROFILE_SCOPE
#undef LUDUS_PROFILE_FLOW_OUT
#undef LUDUS_PROFILE_FLOW_IN

// Each use of this adds one argument more than it needs, so that the `...` is never empty.
#define LUDUS_ENGINE_SECOND(first, second, ...) second

#if LUDUS_PROFILING_ENABLED

#define LUDUS_ENGINE_NAME(spelling) ::ludus::foundation::profiling::probe_detail::Unquoted(spelling)
#define LUDUS_ENGINE_FIRST_NAME(first, ...) LUDUS_ENGINE_NAME(#first)

#define LUDUS_PROFILE_SCOPE(...)                                         \
  LUDUS_PROBE_SCOPE(__COUNTER__, LUDUS_ENGINE_FIRST_NAME(__VA_ARGS__, ), \
                    LUDUS_ENGINE_SECOND(__VA_ARGS__, ::ludus::profiling::PROFILE_CATEGORY_NONE, ))
#undef LUDUS_PROFILE_FUNCTION
#define LUDUS_PROFILE_FUNCTION() LUDUS_PROBE_SCOPE(__COUNTER__, __func__, ::ludus::profiling::PROFILE_CATEGORY_NONE)
#define LUDUS_PROFILE_MARK(name) LUDUS_PROFILE_INSTANT(LUDUS_ENGINE_NAME(#name))
#define LUDUS_PROFILE_FLOW_OUT(name)                                                                          \
  (::ludus::profiling::IsCaptureActive()                                                                      \
       ? ::ludus::foundation::profiling::probe_detail::FlowOut(LUDUS_PROBE_SITE_ID(LUDUS_ENGINE_NAME(#name))) \
       : 0)
// The id comes last, with or without a name before it.
#define LUDUS_PROFILE_FLOW_IN(...) \
  LUDUS_PROBE_IF_ACTIVE(           \
      ::ludus::foundation::profiling::probe_detail::FlowIn(LUDUS_ENGINE_SECOND(__VA_ARGS__, __VA_ARGS__, )))

#else

#define LUDUS_PROFILE_SCOPE(...) static_cast<void>(0)
#define LUDUS_PROFILE_MARK(name) static_cast<void>(0)
#define LUDUS_PROFILE_FLOW_OUT(name) static_cast<std::uint64_t>(0)
#define LUDUS_PROFILE_FLOW_IN(...) static_cast<void>(sizeof(LUDUS_ENGINE_SECOND(__VA_ARGS__, __VA_ARGS__, )))

#endif
