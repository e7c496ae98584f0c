#pragma once

#include <optional>
#include <span>
#include <vector>

#include "converters/pprof/tables.hpp"
#include "converters/profile/summed_samples.hpp"

namespace ludus::trace::pprof {

// What the values of a profile's samples mean.
class SampleTypes {
 public:
  // Adds the types to `sums`, with the one that pprof would show first.
  SampleTypes(const Tables& tables, SummedSamples& sums);

  [[nodiscard]] std::size_t size() const { return columns_.size(); }
  // There is a value for each type.
  void Add(const SummedSamples::Place& place, std::span<const std::int64_t> values) const;

 private:
  struct Column {
    std::string name;
    std::string unit;
    std::int64_t factor = 1;  // From the file's unit to ours.
    std::size_t type = 0;     // In `sums_`.
    // The columns that say how many samples a value is the sum of: a count, and an amount in the period's unit.
    std::optional<std::size_t> count{};
    std::optional<std::size_t> periodic{};
    double sample_weight = 0;  // In the file's unit, if a comment of ours gives it.
  };

  static Column ColumnOf(const Tables& tables, Tables::ValueType type);
  [[nodiscard]] std::uint64_t SamplesBehind(const Column& column, std::span<const std::int64_t> values) const;

  SummedSamples& sums_;
  std::vector<Column> columns_;
  double period_ = 0;
};

}  // namespace ludus::trace::pprof
