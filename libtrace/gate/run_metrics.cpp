#include "libtrace/gate/run_metrics.hpp"

#include <algorithm>
#include <array>

namespace ludus::trace {
namespace {

constexpr std::array<std::string_view, kMetricKindCount> kKinds{
    "span_typical", "span_total", "span_cpu",    "span_calls", "span_counter", "frame", "gpu_time",
    "gpu_work",     "counter",    "counter_end", "gauge",      "capacity",     "event", "process"};
constexpr std::array<std::string_view, 3> kDesigns{"unpaired", "interleaved", "duet"};

}  // namespace

std::string_view ToString(MetricKind kind) { return kKinds.at(Index(kind)); }
std::string_view ToString(Design design) { return kDesigns.at(Index(design)); }

std::optional<MetricKind> MetricKindNamed(std::string_view name) {
  const auto* const found = std::find(kKinds.begin(), kKinds.end(), name);
  return found == kKinds.end() ? std::nullopt : std::optional(static_cast<MetricKind>(found - kKinds.begin()));
}

}  // namespace ludus::trace
