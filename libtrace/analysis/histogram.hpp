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
  [[gnu::always_inline]] void Add(std::int64_t value) {
    sum_ += value;
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
    const std::uint32_t place = BucketOf(value) - first_bucket_;
    ++count_;
    if (place >= low_counts_.size()) [[unlikely]] {
      AddRarely(value);
    } else {
      CountAt(place);
    }
  }

  // The result is what adding the other's values would give.
  void Merge(const Histogram& other);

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
  static constexpr unsigned kDroppedBits = 52 - kSubBucketBits;

  // A double's exponent and leading bits are just that, and some processors count leading zeros slowly.
  static std::uint32_t BucketOf(std::int64_t value) {
    constexpr std::uint64_t kOne = std::bit_cast<std::uint64_t>(1.0) >> kDroppedBits;
    constexpr std::int64_t kLinear = 1 << kSubBucketBits;
    const auto leading =
        static_cast<std::int64_t>(std::bit_cast<std::uint64_t>(static_cast<double>(value)) >> kDroppedBits);
    const std::int64_t logarithmic = leading - static_cast<std::int64_t>(kOne) - (kSubBucketBits - 1) * kLinear;
    const std::int64_t is_small = (value - kLinear) >> 63U;
    return static_cast<std::uint32_t>((value & is_small) | (logarithmic & ~is_small));
  }
  [[gnu::always_inline]] void CountAt(std::uint32_t place) {
    if (++low_counts_[place] == 0) [[unlikely]] {
      Carry(place);
    }
  }
  [[nodiscard]] std::uint64_t CountOf(std::uint32_t place) const;
  [[nodiscard]] std::int64_t MiddleOf(std::uint32_t bucket) const;
  [[nodiscard]] bool Exact() const { return count_ <= exact_limit_; }

  void AddRarely(std::int64_t value);
  void CountInBucket(std::uint32_t bucket, std::uint64_t count);
  void Carry(std::uint32_t place);

  Int128 sum_ = 0;
  std::uint64_t count_ = 0;
  std::int64_t min_ = INT64_MAX;
  std::int64_t max_ = 0;
  std::uint32_t first_bucket_ = 0;
  std::uint32_t exact_limit_;
  // The lowest byte of each count from `first_bucket_` on, apart so that hundreds of histograms stay in cache.
  std::vector<std::uint8_t> low_counts_;
  // While exact, the values, sorted when first asked for; then the rest of each count, as far as any has one.
  mutable std::vector<std::int64_t> cells_;
};

}  // namespace ludus::trace
