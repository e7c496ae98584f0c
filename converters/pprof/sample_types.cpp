#include "converters/pprof/sample_types.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "converters/pprof/schema.hpp"
#include "libtrace/base/number.hpp"

namespace ludus::trace::pprof {
namespace {

struct KnownUnit {
  std::string_view singular;
  std::string_view symbol;
  std::string_view ours;
  std::int64_t factor;
};

constexpr std::array<KnownUnit, 9> kKnownUnits{{{"nanosecond", "ns", "ns", 1},
                                                {"microsecond", "us", "ns", 1'000},
                                                {"millisecond", "ms", "ns", 1'000'000},
                                                {"second", "s", "ns", 1'000'000'000},
                                                {"byte", "b", "bytes", 1},
                                                {"kilobyte", "kb", "bytes", 1 << 10},
                                                {"megabyte", "mb", "bytes", 1 << 20},
                                                {"gigabyte", "gb", "bytes", 1 << 30},
                                                {"count", "", "count", 1}}};

// By "type/unit". Profiles that pprof has merged may give several, and the largest claims the least certainty.
std::map<std::string_view, std::int64_t> SampleWeightsOf(const Tables& tables) {
  std::map<std::string_view, std::int64_t> weights;
  for (const std::uint64_t comment : tables.comments) {
    std::string_view text = tables.String(comment);
    if (!text.starts_with(kSampleWeightComment)) continue;
    text.remove_prefix(kSampleWeightComment.size());
    const std::size_t space = text.rfind(' ');
    std::int64_t& weight = weights[text.substr(0, space)];
    weight = std::max(weight, ParseScaled(text.substr(space + 1), 0).value_or(0));
  }
  return weights;
}

}  // namespace

SampleTypes::Column SampleTypes::ColumnOf(const Tables& tables, Tables::ValueType type) {
  Column column{std::string(tables.String(type.name)), std::string(tables.String(type.unit))};
  if (column.name.empty()) column.name = "samples";
  for (const KnownUnit& known : kKnownUnits) {
    if (column.unit == known.symbol || column.unit == known.singular ||
        column.unit == std::string(known.singular) + 's')
      return {column.name, std::string(known.ours), known.factor};
  }
  return column;
}

SampleTypes::SampleTypes(const Tables& tables, SummedSamples& sums) : sums_(sums) {
  const auto weights = SampleWeightsOf(tables);
  for (const Tables::ValueType type : tables.sample_types) {
    Column& column = columns_.emplace_back(ColumnOf(tables, type));
    const auto weight = weights.find(fmt::format("{}/{}", tables.String(type.name), tables.String(type.unit)));
    if (weight != weights.end()) column.sample_weight = static_cast<double>(weight->second);
  }
  const Column period = ColumnOf(tables, tables.period_type);
  period_ = static_cast<double>(static_cast<std::int64_t>(tables.period)) * static_cast<double>(period.factor);

  // Producers put a count before the amount that it goes with: samples and cpu, or alloc_objects and alloc_space.
  for (std::size_t index = 0; index < size(); ++index) {
    Column& column = columns_[index];
    if (column.unit == "count") continue;
    if (column.unit == period.unit && period_ > 1) column.periodic = index;
    if (index == 0 || columns_[index - 1].unit != "count") continue;
    columns_[index - 1].count = column.count = index - 1;
    columns_[index - 1].periodic = column.periodic;
  }

  const auto named = std::ranges::find(columns_, tables.String(tables.default_sample_type), &Column::name);
  Column& first = named != columns_.end() ? *named : columns_.back();
  // This is how our own type of plain samples is written, and that type is always shown first.
  const bool has_cpu = std::ranges::count(columns_, "cpu", &Column::name) > 0;
  if (first.name == "samples" && first.unit == "count" && !has_cpu) first.name = "cpu";
  first.type = sums.AddType(first.name, first.unit);
  for (Column& column : columns_) {
    // Two columns with one name and unit would be added together.
    const auto is_twin = [&](const Column& other) {
      return &other != &column && other.name == column.name && other.unit == column.unit;
    };
    if (&column == &first) continue;
    if (std::ranges::any_of(columns_, is_twin)) column.name += "_" + std::to_string(&column - columns_.data());
    column.type = sums.AddType(column.name, column.unit);
  }
}

// 0 if the file does not tell.
std::uint64_t SampleTypes::SamplesBehind(const Column& column, std::span<const std::int64_t> values) const {
  const auto size_of = [&](std::optional<std::size_t> index) {
    return index ? std::abs(static_cast<double>(values[*index])) * static_cast<double>(columns_[*index].factor) : 0;
  };
  const double count = size_of(column.count);
  const double amount = size_of(column.periodic);
  double samples = count > 0 ? count : amount > 0 ? amount / period_ : 0;
  // A heap profiler scales each sample up by the chance that an object of its size is sampled. This undoes that.
  if (count > 0 && amount > 0 && columns_[column.periodic.value_or(0)].unit == "bytes")
    samples *= -std::expm1(-amount / count / period_);
  if (column.sample_weight > 0)
    samples = std::abs(static_cast<double>(values[static_cast<std::size_t>(&column - columns_.data())])) /
              column.sample_weight;
  constexpr double kMost = 1e18;
  return samples > 0 ? static_cast<std::uint64_t>(std::clamp(std::round(samples), 1.0, kMost)) : 0;
}

void SampleTypes::Add(const SummedSamples::Place& place, std::span<const std::int64_t> values) const {
  for (std::size_t index = 0; index < size(); ++index) {
    const Column& column = columns_[index];
    if (values[index] != 0)
      sums_.Add(column.type, place, Int128{values[index]} * column.factor, SamplesBehind(column, values));
  }
}

}  // namespace ludus::trace::pprof
