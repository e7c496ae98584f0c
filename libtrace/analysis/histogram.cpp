#include "libtrace/analysis/histogram.hpp"

#include <utility>

#include "libtrace/base/dense_index.hpp"

namespace ludus::trace {

void Histogram::AddRarely(std::int64_t value) {
  if (Exact()) {
    cells_.push_back(value);
    return;
  }
  if (count_ == std::uint64_t{exact_limit_} + 1) {
    for (const std::int64_t earlier : std::exchange(cells_, {})) CountInBucket(BucketOf(earlier), 1);
  }
  CountInBucket(BucketOf(value), 1);
}

void Histogram::Merge(const Histogram& other) {
  if (other.Exact()) {
    for (const std::int64_t value : other.cells_) Add(value);
  } else if (Exact()) {
    Merge(std::exchange(*this, other));
  } else {
    sum_ += other.sum_;
    count_ += other.count_;
    min_ = std::min(min_, other.min_);
    max_ = std::max(max_, other.max_);
    for (std::uint32_t place = 0; place < other.low_counts_.size(); ++place)
      CountInBucket(other.first_bucket_ + place, other.CountOf(place));
  }
}

void Histogram::CountInBucket(std::uint32_t bucket, std::uint64_t count) {
  if (low_counts_.empty()) first_bucket_ = bucket;
  if (bucket < first_bucket_) {
    low_counts_.insert(low_counts_.begin(), first_bucket_ - bucket, 0);
    if (!cells_.empty()) cells_.insert(cells_.begin(), first_bucket_ - bucket, 0);
    first_bucket_ = bucket;
  }
  std::uint8_t& low = GrowTo(low_counts_, bucket - first_bucket_);
  const std::uint64_t sum = low + count;
  low = static_cast<std::uint8_t>(sum);
  if (sum > low) GrowTo(cells_, bucket - first_bucket_) += static_cast<std::int64_t>(sum - low);
}

void Histogram::Carry(std::uint32_t place) { GrowTo(cells_, place) += UINT8_MAX + 1; }

std::uint64_t Histogram::CountOf(std::uint32_t place) const {
  return low_counts_[place] + (place < cells_.size() ? static_cast<std::uint64_t>(cells_[place]) : 0);
}

std::int64_t Histogram::MiddleOf(std::uint32_t bucket) const {
  const std::uint32_t shift = std::max(bucket >> kSubBucketBits, 1U) - 1;
  const Int128 lowest = Int128{bucket - (shift << kSubBucketBits)} << shift;
  return static_cast<std::int64_t>(std::clamp<Int128>(lowest + (Int128{1} << shift) / 2, min_, max_));
}

std::int64_t Histogram::Percentile(unsigned percent) const {
  return AtRank(std::max<std::uint64_t>((count_ * percent + 99) / 100, 1) - 1);
}

std::int64_t Histogram::AtRank(std::uint64_t rank) const {
  if (rank + 1 >= count_) return max_;
  if (Exact()) {
    if (!std::is_sorted(cells_.begin(), cells_.end())) std::sort(cells_.begin(), cells_.end());
    return cells_[rank];
  }
  std::uint32_t place = 0;
  for (std::uint64_t passed = 0; (passed += CountOf(place)) <= rank;) ++place;
  return MiddleOf(first_bucket_ + place);
}

double Histogram::MeanOfRanks(std::uint64_t first, std::uint64_t end) const {
  if (Exact() && !std::is_sorted(cells_.begin(), cells_.end())) std::sort(cells_.begin(), cells_.end());
  Int128 total = 0;
  std::uint64_t passed = 0;
  for (std::uint32_t place = 0; passed < end; ++place) {
    const std::uint64_t after = passed + (Exact() ? 1 : CountOf(place));
    if (after > first) {
      const std::uint64_t taken = std::min(after, end) - std::max(passed, first);
      total += Int128{Exact() ? cells_[place] : MiddleOf(first_bucket_ + place)} * taken;
    }
    passed = after;
  }
  return static_cast<double>(total) / static_cast<double>(end - first);
}

}  // namespace ludus::trace
