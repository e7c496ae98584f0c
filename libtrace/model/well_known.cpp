#include "libtrace/model/well_known.hpp"

#include <algorithm>
#include <array>

namespace ludus::trace {
namespace {

constexpr std::array<std::string_view, 6> kCumulativeFigures{"AllocatedBytes", "FreedBytes",   "AllocationCount",
                                                             "FreeCount",      "FailureCount", "RejectedCount"};
constexpr std::string_view kGpuFrameName = "GPU/FrameDurationNanoseconds";
constexpr std::string_view kGpuPassPrefix = "GPU/Pass/";
constexpr std::string_view kGpuPassSuffix = "/DurationNanoseconds";

}  // namespace

std::string_view MemoryDomainOf(std::string_view series_name) {
  if (!series_name.starts_with(kMemoryPrefix)) return {};
  series_name.remove_prefix(kMemoryPrefix.size());
  return series_name.substr(0, series_name.rfind('.'));
}

bool IsValiditySeries(std::string_view series_name) {
  return !MemoryDomainOf(series_name).empty() && series_name.substr(series_name.rfind('.') + 1) == kValidityFigure;
}

void DescribeByName(Trace& trace, TrackId series) {
  const std::string_view name = trace.strings[trace.Key(series).group];
  const std::string_view figure = trace.strings[trace.Key(series).label];
  TrackInfo& info = trace.Info(series);
  if (name.starts_with(kMemoryPrefix)) {
    if (figure.ends_with("Bytes")) info.unit = trace.strings.Intern("bytes");
    if (figure.ends_with("Count") || figure.ends_with("Blocks")) info.unit = trace.strings.Intern("count");
    if (std::count(kCumulativeFigures.begin(), kCumulativeFigures.end(), figure) > 0)
      info.behaviour = Behaviour::kCumulative;
  } else if (name == kGpuFrameName) {
    info.unit = trace.strings.Intern("ns");
    info.role = Role::kGpuFrameTime;
  } else if (name.starts_with(kGpuPassPrefix) && name.substr(kGpuPassPrefix.size()).ends_with(kGpuPassSuffix)) {
    info.unit = trace.strings.Intern("ns");
    info.role = Role::kGpuPassTime;
    info.name = trace.strings.Intern(
        name.substr(kGpuPassPrefix.size(), name.size() - kGpuPassPrefix.size() - kGpuPassSuffix.size()));
  }
}

}  // namespace ludus::trace
