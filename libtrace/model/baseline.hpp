#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/base/number.hpp"
#include "libtrace/model/weighting.hpp"

// The figures that the gate takes from a run, which a baseline stores in place of the run's events.

namespace ludus::trace {

enum class MetricKind : std::uint8_t {
  kSpanTypical,  // Self time in a frame: the mean of the faster half of the frames in which the span ran.
  kSpanTotal,    // Self time over the run.
  kSpanCpu,      // Self thread CPU time over the run.
  kSpanSteady,   // Self time over the run, without the calls that were disturbed. Only paired runs have it.
  kSpanCalls,
  kSpanCounter,    // Self count of an event, or of allocations, over the run.
  kFrame,          // A percentile of frame times.
  kGpuTime,        // Of a pass in a frame, from the faster half of its executions.
  kGpuWork,        // Of a pass in a frame.
  kBenchmarkCpu,   // Of one iteration: the median of the repetitions.
  kBenchmarkWall,  // Likewise.
  kCounter,        // What a cumulative series gained, or the sum of a tally.
  kCounterEnd,     // A cumulative series' highest reading, which includes what came before its first sample.
  kGauge,          // A level's peak.
  kCapacity,
  kEvent,  // Counted by the kernel.
  kProcess,
  kFunction,  // The weight of its own stack samples over the run.
};
inline constexpr std::size_t kMetricKindCount = static_cast<std::size_t>(MetricKind::kFunction) + 1;

std::string_view ToString(MetricKind kind);
std::optional<MetricKind> MetricKindNamed(std::string_view name);
inline bool IsOfSpan(MetricKind kind) { return kind <= MetricKind::kSpanCounter; }
inline bool IsOfBenchmark(MetricKind kind) {
  return kind == MetricKind::kBenchmarkCpu || kind == MetricKind::kBenchmarkWall;
}

// The middle of some durations.
struct Typical {
  std::uint64_t count = 0;
  std::int64_t low_ns = 0;  // The mean of the faster half.
  double spread = 0;        // Half the interquartile range, over the median.
  std::int64_t least_ns = 0;
};

// One call path.
struct SpanFigures {
  static constexpr std::uint32_t kRoot = UINT32_MAX;

  std::string name;
  std::uint32_t parent = kRoot;  // An earlier entry of the same run.
  std::uint64_t calls = 0;
  bool steady_calls = false;  // As many in every frame.
  Typical per_frame{};
  Typical per_call{};
  std::int64_t total_ns = 0;
  std::optional<std::int64_t> cpu_ns{};
  std::map<std::string, std::int64_t> counts{};  // Self figures, of those that every call has.
};

// Any measurement but a span's.
struct Figure {
  MetricKind kind;
  std::string name;
  std::string unit;
  Number value;
  bool estimated = false;
  std::uint64_t samples = 1;
  double spread = 0;  // Of the samples, as in Typical.
};

// The bytes that one function asked of the heap, under one chain of callers.
struct Allocator {
  std::vector<std::string> calls;  // The function, and then its few nearest callers.
  std::string module;
  std::string file;
  std::uint32_t line = 0;
  std::int64_t bytes = 0;
  std::int64_t peak_bytes = 0;  // What it held when the heap was at its highest.
};

struct Baseline {
  struct Function {
    std::string name;
    std::string module;
  };
  // One path of the stack samples. Paths and functions are counted from 1, and parent 0 is none.
  struct Path {
    std::uint32_t parent;  // An earlier path.
    std::uint32_t function;
    Int128 own_weight;
  };

  bool cut = false;
  std::uint64_t frames = 0;
  std::vector<SpanFigures> spans{};
  std::vector<Figure> figures{};
  std::set<std::string> defects{};  // By code.
  std::vector<Function> functions{};
  std::vector<Path> paths{};
  Weighting weighting{};
  std::vector<Allocator> allocators{};
};

}  // namespace ludus::trace
