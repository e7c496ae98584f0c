#include "converters/profile/summed_samples.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/model/summed_sample.hpp"

namespace ludus::trace {
namespace {

constexpr Limit kSumLimit{8'000'000, "distinct stacks, times sample types and labels, in a profile"};

// No profiler takes this many samples in all, or of its rarer stacks. Such counts are of cycles or nanoseconds.
constexpr std::int64_t kMostPlausibleSamples = 100'000'000;
constexpr std::int64_t kMostPlausibleQuartile = 10'000;
// A smaller common divisor may be chance.
constexpr std::int64_t kLeastPeriod = 1000;
constexpr std::size_t kStacksToEstimateFrom = 8;

Int128 Magnitude(Int128 value) { return value < 0 ? -value : value; }
Int128 NearestQuotient(Int128 value, Int128 divisor) {
  return (value + (value < 0 ? -divisor : divisor) / 2) / divisor;
}

}  // namespace

std::size_t SummedSamples::AddType(const std::string& name, const std::string& unit) {
  kMeasureTypeLimit.Check(types_.size() + 1);
  types_.push_back({name, unit});
  return types_.size() - 1;
}

void SummedSamples::Add(std::size_t type, const Place& place, Int128 weight, std::uint64_t samples) {
  if (weight == 0) return;
  const auto [index, added] = types_[type].places.Intern(place);
  if (added) kSumLimit.Check(++size_);
  Sum& sum = GrowTo(types_[type].sums, index);
  sum = {sum.weight + weight, sum.samples + samples, sum.counted && samples > 0};
}

void SummedSamples::Rescale(std::int64_t divisor, const std::string& unit) {
  for (Type& type : types_) {
    type.unit = unit;
    for (Sum& sum : type.sums) {
      sum.weight = NearestQuotient(sum.weight, divisor);
      if (sum.weight == 0) ++trace_.notices["stacks whose weight rounds to 0 are left out"];
    }
  }
}

// For the sums that came with no number of samples; 0 if nothing tells.
Int128 SummedSamples::WeightOfOneSample(const Type& type) {
  if (type.unit != "count") return 0;
  std::vector<std::int64_t> weights;
  Int128 total = 0;
  std::int64_t divisor = 0;
  for (const Sum& sum : type.sums) {
    if (sum.counted || sum.weight == 0) continue;
    total += weights.emplace_back(static_cast<std::int64_t>(Magnitude(sum.weight)));
    divisor = std::gcd(divisor, weights.back());
  }
  // In a real profile, more than a quarter of the stacks were seen only once.
  const auto quartile = weights.begin() + static_cast<std::ptrdiff_t>(weights.size() / 4);
  std::nth_element(weights.begin(), quartile, weights.end());
  const bool has_many = weights.size() >= kStacksToEstimateFrom;
  if (total < kMostPlausibleSamples && (!has_many || *quartile < kMostPlausibleQuartile)) return 1;
  if (divisor >= kLeastPeriod) return divisor;
  if (!has_many) return 1;
  trace_.notices.try_emplace("its counts are too large to be numbers of samples, so those are estimated");
  return *quartile;
}

void SummedSamples::BeginType(const Type& type) {
  if (std::ranges::any_of(type.sums, [](const Sum& sum) { return Magnitude(sum.weight) > INT64_MAX; }))
    throw Error(fmt::format("one stack's weights of the type '{}' add up to more than 2^63 - 1", type.name));
  one_sample_ = WeightOfOneSample(type);
  if (type.sums.empty() && size_ > 0)
    trace_.notices.try_emplace(fmt::format("its sample type '{}' is zero throughout", type.name));
}

void SummedSamples::Emit(const Type& type, std::uint32_t index, Batch& batch) {
  const Sum& sum = type.sums[index];
  if (sum.weight == 0 || (sum.weight < 0) != in_decreases_) return;
  const std::string name = in_decreases_ ? type.name + "_decrease" : type.name;
  if (in_decreases_) {
    trace_.notices.try_emplace(
        "is a difference of profiles; what fell is kept apart, in sample types whose names end in _decrease");
  }
  const Int128 weight = Magnitude(sum.weight);
  const Int128 samples = sum.counted ? sum.samples : one_sample_ > 0 ? NearestQuotient(weight, one_sample_) : 1;
  const std::string fields =
      samples > 1 ? fmt::format(R"("{}":{})", kSummedSamplesField, std::min<Int128>(samples, INT64_MAX)) : "";
  const Place& place = type.places[index];
  const Measure measure{MeasureKind::kWeight, trace_.measures.Intern(MeasureKind::kWeight, name, type.unit),
                        static_cast<std::int64_t>(weight)};
  batch.Add({.value = Index(place.stack),
             .position = position_++,
             .track = place.thread,
             .kind = Kind::kSample,
             .flags = kNoDuration},
            WithMeasures(std::array{measure}, EventText{arguments_[place.arguments], fields}.Join()));
}

bool SummedSamples::Next(Batch& batch) {
  batch.Clear();
  batch.run = 0;
  batch.ordered = false;
  if (size_ == 0) trace_.notices.try_emplace("has no samples; the profiler may have run too briefly to take one");
  while (!batch.Full()) {
    if (next_type_ == types_.size()) {
      if (std::exchange(in_decreases_, true)) break;
      next_type_ = 0;
      continue;
    }
    const Type& type = types_[next_type_];
    if (next_sum_ == 0) BeginType(type);
    for (; next_sum_ < type.sums.size() && !batch.Full(); ++next_sum_) Emit(type, next_sum_, batch);
    if (next_sum_ < type.sums.size()) break;
    next_sum_ = 0;
    ++next_type_;
  }
  return !batch.events.empty();
}

}  // namespace ludus::trace
