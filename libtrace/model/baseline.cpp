#include "libtrace/model/baseline.hpp"

#include <algorithm>
#include <array>

#include "libtrace/model/ids.hpp"

namespace ludus::trace {
namespace {

constexpr std::array<std::string_view, kMetricKindCount> kMetricKinds{
    "span_typical", "span_total", "span_cpu", "span_steady",   "span_calls",     "span_counter",
    "frame",        "gpu_time",   "gpu_work", "benchmark_cpu", "benchmark_wall", "counter",
    "counter_end",  "gauge",      "capacity", "event",         "process",        "function"};

}  // namespace

std::string_view ToString(MetricKind kind) { return kMetricKinds.at(Index(kind)); }

std::optional<MetricKind> MetricKindNamed(std::string_view name) {
  const auto* const found = std::find(kMetricKinds.begin(), kMetricKinds.end(), name);
  return found == kMetricKinds.end() ? std::nullopt
                                     : std::optional(static_cast<MetricKind>(found - kMetricKinds.begin()));
}

}  // namespace ludus::trace
