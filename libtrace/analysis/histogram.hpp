#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "libtrace/model/ids.hpp"

namespace ludus::trace {

// The distribution of some durations, in bounded memory and whatever their order. Count, sum and extremes are exact.
// So are quantiles while there are at most `exact_limit` values; after that values share buckets, 128 to an octave,
// and a quantile is off by under 0.4%.
class Histogram {
 public:
  Histogram() : Histogram(256) {}
  explicit Histogram(std::uint32_t exact_limit) : exact_limit_(exact_limit) {}

  // Not negative.
  void Add(std::int64_t value) {
    sum_ += value;
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
    const std::uint32_t place = BucketOf(value) - first_bucket_;
    if (++count_ > std::uint64_t{exact_limit_} + 1 && place < cells_.size()) [[likely]] {
      ++cells_[place];
    } else {
      AddRarely(value);
    }
  }

  // Brings in the memory that adding this value will touch.
  void Prefetch(std::int64_t value) const {
    const std::uint32_t place = BucketOf(value) - first_bucket_;
    if (place < cells_.size()) __builtin_prefetch(&cells_[place]);
  }

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] Int128 sum() const { return sum_; }

  // The rest need at least one value.
  [[nodiscard]] std::int64_t min() const { return min_; }
  [[nodiscard]] std::int64_t max() const { return max_; }
  [[nodiscard]] std::int64_t Mean() const { return static_cast<std::int64_t>((sum_ + count_ / 2) / count_); }
  // By nearest rank: the smallest value that at least this many percent of them do not exceed.
  [[nodiscard]] std::int64_t Percentile(unsigned percent) const;
  // Ranks count from 0, smallest value first.
  [[nodiscard]] std::int64_t AtRank(std::uint64_t rank) const;
  [[nodiscard]] double MeanOfRanks(std::uint64_t first, std::uint64_t end) const;

 private:
  static constexpr unsigned kSubBucketBits = 7;

  static std::uint32_t BucketOf(std::int64_t value) {
    const auto bits = static_cast<std::uint64_t>(value);
    const auto shift = static_cast<std::uint32_t>(std::bit_width(bits | 0xFFU)) - (kSubBucketBits + 1);
    return (shift << kSubBucketBits) + static_cast<std::uint32_t>(bits >> shift);
  }
  [[nodiscard]] std::int64_t MiddleOf(std::uint32_t bucket) const;
  [[nodiscard]] bool Exact() const { return count_ <= exact_limit_; }

  void AddRarely(std::int64_t value);
  void CountInBucket(std::int64_t value);

  Int128 sum_ = 0;
  std::uint64_t count_ = 0;
  std::int64_t min_ = INT64_MAX;
  std::int64_t max_ = 0;
  // While exact, the values, sorted when first asked for; then the counts from `first_bucket_` on.
  mutable std::vector<std::int64_t> cells_;
  std::uint32_t first_bucket_ = 0;
  std::uint32_t exact_limit_;
};

}  // namespace ludus::trace
