#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/analysis/profiles/call_tree.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/model/run.hpp"

// What the gate keeps of a run. The run is its sample: the events of one run are not independent of each other.

namespace ludus::trace {

inline constexpr Limit kPathLimit{200'000, "call paths in a comparison"};

enum class MetricKind : std::uint8_t {
  kSpanTypical,  // Self time in a frame: the mean of the faster half of the frames in which the span ran.
  kSpanTotal,    // Self time over the run.
  kSpanCpu,      // Self thread CPU time over the run.
  kSpanCalls,
  kSpanCounter,  // Self count of an event, or of allocations, over the run.
  kFrame,        // A percentile of frame times.
  kGpuTime,      // Of a pass in a frame, from the faster half of its executions.
  kGpuWork,      // Of a pass in a frame.
  kCounter,      // What a cumulative series gained, or the sum of a tally.
  kCounterEnd,   // A cumulative series' highest reading, which includes what came before its first sample.
  kGauge,        // A level's peak.
  kCapacity,
  kEvent,  // Counted by the kernel.
  kProcess,
};
inline constexpr std::size_t kMetricKindCount = static_cast<std::size_t>(MetricKind::kProcess) + 1;

std::string_view ToString(MetricKind kind);
std::optional<MetricKind> MetricKindNamed(std::string_view name);
inline bool IsOfSpan(MetricKind kind) { return kind <= MetricKind::kSpanCounter; }

inline constexpr std::string_view kMedianFrame = "frame.p50";
inline constexpr std::string_view kGpuFrame = "gpu.frame";
inline constexpr std::string_view kProcessWall = "process.wall";
inline constexpr std::string_view kProcessCpu = "process.cpu";
inline constexpr std::string_view kProcessMemory = "process.peak_rss";

enum class Design : std::uint8_t { kUnpaired, kInterleaved, kDuet };

std::string_view ToString(Design design);

// A run's place in an experiment of `diff --run`.
struct Pairing {
  Design design = Design::kInterleaved;
  std::string experiment;  // The same on both sides.
  std::uint32_t pair = 0;
  std::uint32_t looks = 1;    // How often the result could be looked at, to stop early.
  std::uint32_t threads = 1;  // The most that the program was seen to have.
};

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

struct RunMetrics {
  Run run;  // Without its metadata.
  std::optional<Pairing> pairing;
  bool cut = false;
  std::uint64_t frames = 0;
  std::vector<SpanFigures> spans;
  std::vector<Figure> figures;
  CallTree calls{CallTree::Unit::kSamples};  // Its stack samples, with each name once.
  std::set<std::string> defects;             // Of its file, by code.
};

// One side of a comparison.
using Capture = std::vector<RunMetrics>;

}  // namespace ludus::trace
