#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/analysis/profiles/call_tree.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/model/baseline.hpp"
#include "libtrace/model/run.hpp"

// What the gate keeps of a run. The run is its sample: the events of one run are not independent of each other.

namespace ludus::trace {

inline constexpr Limit kPathLimit{200'000, "call paths in a comparison"};

inline constexpr std::string_view kMedianFrame = "frame.p50";
inline constexpr std::string_view kGpuFrameMetric = "gpu.frame";
inline constexpr std::string_view kProcessWall = "process.wall";
inline constexpr std::string_view kProcessCpu = "process.cpu";
inline constexpr std::string_view kProcessMemory = "process.peak_rss";

struct RunMetrics {
  Run run;  // Its description and its pairing alone.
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
