#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/analysis/profiles/call_tree.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/model/baseline.hpp"
#include "libtrace/model/process_wait.hpp"
#include "libtrace/model/run.hpp"

// What the gate keeps of a run. The run is its sample: the events of one run are not independent of each other.

namespace ludus::trace {

inline constexpr Limit kPathLimit{200'000, "call paths in a comparison", kCutIt};

inline constexpr std::string_view kMedianFrame = "frame.p50";
inline constexpr std::string_view kGpuFrameMetric = "gpu.frame";
inline constexpr std::string_view kProcessWall = "process.wall";
inline constexpr std::string_view kProcessCpu = "process.cpu";
inline constexpr std::string_view kProcessMemory = "process.peak_rss";
inline constexpr std::string_view kTraceDuration = "trace.duration";

// The self time of each call of a span, in order, over all threads. Where the calls are many, an entry holds the sum of
// several that follow each other.
struct CallTimes {
  std::vector<float> ns{};
  std::uint64_t calls_per_entry = 1;  // A power of two.
  bool is_cpu_time = false;
};

struct RunMetrics {
  Run run;  // Its description and its pairing alone.
  bool cut = false;
  std::uint64_t frames = 0;
  std::vector<SpanFigures> spans;
  std::map<std::string, CallTimes> call_times;  // By the span's name. A baseline has none.
  std::vector<Figure> figures;
  CallTree calls{CallTree::Unit::kSamples};  // Its stack samples, with each name once.
  std::vector<Allocator> allocators;
  std::set<std::string> defects;  // Of its file, by code.
};

// One side of a comparison.
using Capture = std::vector<RunMetrics>;

}  // namespace ludus::trace
