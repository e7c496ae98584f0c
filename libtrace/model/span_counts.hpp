#pragma once

#include <string_view>

// The names of what `record --per-span` measures of a span. An event is named as the user typed it.

namespace ludus::trace {

inline constexpr std::string_view kSpanCpuKey = "cpu_ns";
inline constexpr std::string_view kSpanAllocations = "allocations";
inline constexpr std::string_view kSpanAllocatedBytes = "allocated_bytes";

inline std::string_view UnitOfSpanCount(std::string_view name) {
  if (name.ends_with("_bytes")) return "bytes";
  return name.ends_with("_ns") || name.starts_with("task-clock") || name.starts_with("cpu-clock") ? "ns" : "count";
}

}  // namespace ludus::trace
