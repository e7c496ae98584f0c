#pragma once

#include "ludus/foundation/profiling/zone.hpp"

namespace ludus::foundation::profiling {
inline namespace LUDUS_PROBE_ABI {

using ::ludus::profiling::BeginSite;
using ::ludus::profiling::CALLER_FLOW_ID_BIT;
using ::ludus::profiling::EndSite;
using ::ludus::profiling::IsCaptureActive;

namespace probe_detail {
constexpr ::ludus::profiling::ZoneDescriptor SiteOf(const ZoneDescriptor& descriptor) noexcept {
  return {descriptor.Name, descriptor.Category, descriptor.File, descriptor.Line, descriptor.SiteId};
}
}  // namespace probe_detail

inline void RegisterSite(const ZoneDescriptor& descriptor) noexcept {
  ::ludus::profiling::RegisterSite(probe_detail::SiteOf(descriptor));
}
inline void StartFlow(const ZoneDescriptor& descriptor, uint64 flow_id) noexcept {
  ::ludus::profiling::StartFlow(probe_detail::SiteOf(descriptor), flow_id);
}
inline void FinishFlow(const ZoneDescriptor& descriptor, uint64 flow_id) noexcept {
  ::ludus::profiling::FinishFlow(probe_detail::SiteOf(descriptor), flow_id);
}
inline void SampleCounter(const ZoneDescriptor& descriptor, uint64 value) noexcept {
  ::ludus::profiling::SampleCounter(probe_detail::SiteOf(descriptor), value);
}

}  // namespace LUDUS_PROBE_ABI
}  // namespace ludus::foundation::profiling
