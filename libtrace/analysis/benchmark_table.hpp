#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libtrace/model/benchmarks.hpp"

namespace ludus::trace {

struct BenchmarkRow {
  // Of one iteration, over the repetitions.
  struct Time {
    double median_ns = 0;
    std::uint64_t count = 0;
    // Half the interquartile range, over the median. Nothing for a single repetition.
    std::optional<double> spread{};
    std::optional<double> min_ns{}, max_ns{};  // Not known from a harness's own summary.
  };

  std::string name;
  std::optional<Int128> iterations{};  // In all repetitions.
  std::optional<Time> wall{}, cpu{};
};

// The results of benchmarks, in the order of their first appearance.
class BenchmarkTable {
 public:
  explicit BenchmarkTable(const Trace& trace) : trace_(trace) {}

  void Add(const Event& span, std::string_view text);
  [[nodiscard]] std::vector<BenchmarkRow> Rows() const;

 private:
  struct Times {
    std::vector<std::int64_t> ps;
    // Of the last result, if that was a summary.
    std::optional<std::int64_t> repetitions, deviation_ppm;

    [[nodiscard]] std::optional<BenchmarkRow::Time> Middle() const;
  };
  struct Results {
    std::optional<Int128> iterations;
    Times wall, cpu;
  };

  const Trace& trace_;
  DenseMap<std::uint64_t, Results> by_name_;
  std::size_t count_ = 0;
};

}  // namespace ludus::trace
