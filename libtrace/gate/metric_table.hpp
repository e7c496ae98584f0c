#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "libtrace/gate/division.hpp"
#include "libtrace/gate/metric.hpp"
#include "libtrace/gate/rules.hpp"

namespace ludus::trace {

// The runs of two captures, laid side by side.
struct MetricTable {
  // With `by_pairs`, the runs of the two sides belong together by position.
  MetricTable(const Capture& base, const Capture& head, const Rules& rules, bool by_pairs);

  [[nodiscard]] const Metric* Of(std::uint32_t part, MetricKind kind, std::string_view counter = {}) const;
  [[nodiscard]] const Metric* Find(MetricKind kind, std::string_view name) const;
  // Null unless both sides have it.
  [[nodiscard]] const Metric* OfProcess(std::string_view name) const;
  // The total that a part or a pool belongs to, if both sides have one.
  [[nodiscard]] const Metric* TotalOf(const Metric& metric) const;
  // A part's time as it is best known: CPU time, or else wall time without what disturbed it.
  [[nodiscard]] const Metric* TimeOf(std::uint32_t part) const;
  [[nodiscard]] std::uint32_t IndexOf(const Metric& metric) const {
    return static_cast<std::uint32_t>(&metric - metrics.data());
  }
  // In the base's median run, and at least one.
  [[nodiscard]] double Frames() const { return static_cast<double>(std::max<std::uint64_t>(base_frames, 1)); }

  // Adds a metric for each resource that the chosen parts have, which holds their sum.
  void AddSums(MetricRole role, const std::function<bool(const Metric&)>& chosen);

  std::vector<Part> parts;
  std::vector<Metric> metrics;
  Division spans;
  Division functions;  // Empty unless both sides have stack samples, taken alike.
  std::uint32_t all_spans = Metric::kNone;
  std::uint32_t all_functions = Metric::kNone;
  // Stands for the spans of one side that have no ancestor on both, if there are any.
  std::uint32_t strays = Metric::kNone;
  // In the median run; zero unless every run has frames. Sums are scaled to the base's number.
  std::uint64_t base_frames = 0;
  std::uint64_t head_frames = 0;
  bool scaled = false;
  bool shares_spans = false;
  bool has_benchmarks = false;  // On either side.
  bool simulated = false;
};

}  // namespace ludus::trace
