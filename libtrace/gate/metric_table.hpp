#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "libtrace/gate/metric.hpp"

namespace ludus::trace {

// The runs of two captures, laid side by side.
//
// The time of a span that only one side has also counts as self time of its nearest ancestor that both have. So a span
// that is renamed or newly marked changes nothing, and new work in a new span is still seen.
struct MetricTable {
  struct Span {
    std::string name;
    std::string path;
    std::uint32_t parent = Metric::kNone;  // An earlier one.
    bool in_base = false;
    bool in_head = false;
    std::array<std::uint32_t, 4> metrics{Metric::kNone, Metric::kNone, Metric::kNone, Metric::kNone};  // By kind.
    std::map<std::string, std::uint32_t> counters{};  // Its kSpanCounter metrics.

    [[nodiscard]] bool Shared() const { return in_base && in_head; }
  };

  MetricTable(const Capture& base, const Capture& head);

  [[nodiscard]] const Metric* Of(std::uint32_t span, MetricKind kind) const {
    const std::uint32_t index = spans[span].metrics.at(Index(kind));
    return index == Metric::kNone ? nullptr : &metrics[index];
  }
  [[nodiscard]] const Metric* Find(MetricKind kind, std::string_view name) const;
  // What the head's sums are multiplied by.
  [[nodiscard]] double HeadScale() const {
    return scaled ? static_cast<double>(base_frames) / static_cast<double>(head_frames) : 1;
  }

  std::vector<Span> spans;
  std::vector<Metric> metrics;
  // Stands for the spans of one side that have no ancestor on both, if there are any.
  std::uint32_t strays = Metric::kNone;
  // In the median run; zero unless every run has frames. Sums are scaled to the base's number.
  std::uint64_t base_frames = 0;
  std::uint64_t head_frames = 0;
  bool scaled = false;
  bool shares_spans = false;
};

}  // namespace ludus::trace
