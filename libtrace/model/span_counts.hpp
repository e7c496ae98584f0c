#pragma once

#include <string_view>

// What `record --per-span` measured of a span, its children included. The span is kEssential, and has the arguments
//   "cpu_ns":1200,"counts":{"instructions":5000,"allocations":2,"allocated_bytes":64}
// of which any may be missing. An event is named as the user typed it.

namespace ludus::trace {

inline constexpr std::string_view kSpanCpuKey = "cpu_ns";
inline constexpr std::string_view kSpanCountsKey = "counts";
inline constexpr std::string_view kSpanAllocations = "allocations";
inline constexpr std::string_view kSpanAllocatedBytes = "allocated_bytes";

inline std::string_view UnitOfSpanCount(std::string_view name) {
  if (name == kSpanAllocatedBytes) return "bytes";
  return name == kSpanCpuKey || name.starts_with("task-clock") || name.starts_with("cpu-clock") ? "ns" : "count";
}

}  // namespace ludus::trace
