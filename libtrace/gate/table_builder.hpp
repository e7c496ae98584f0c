#pragma once

#include <vector>

#include "libtrace/gate/metric_table.hpp"

namespace ludus::trace {

// Fills a MetricTable with the values of each run.
class TableBuilder {
 public:
  TableBuilder(MetricTable& table, const Capture& base, const Capture& head);

  void AddSpans(const Rules& rules, bool by_pairs);
  void AddFunctions();
  void AddFigures();

 private:
  // What a part has of one resource in each run: by itself, and from the parts that it is the host of.
  struct Amounts {
    std::vector<double> own{}, hosted{};
  };
  struct SpanAmounts;

  void Tally(Amounts& amounts, bool is_own, std::size_t run, double amount) const;
  void TallySpan(SpanAmounts& into, bool is_own, std::size_t run, const SpanFigures& span, double undisturbed) const;
  void AddSpanMetrics(std::uint32_t part, const SpanAmounts& amounts, bool with_steady);
  Metric& AddMetric(std::uint32_t part, MetricKind kind, std::string_view unit, const Amounts& amounts,
                    double weight = 1);
  [[nodiscard]] double ScaleOf(std::size_t run) const;
  [[nodiscard]] std::size_t SideOf(std::size_t run) const { return run < base_runs_ ? 0 : 1; }

  MetricTable& table_;
  std::size_t base_runs_;
  std::vector<const RunMetrics*> runs_;  // The base's, then the head's.
  std::size_t path_bytes_ = 0;
};

}  // namespace ludus::trace
