#pragma once

#include <cstdint>
#include <vector>

#include "libtrace/analysis/histogram.hpp"
#include "libtrace/model/dense_index.hpp"
#include "libtrace/model/event.hpp"

namespace ludus::trace {

struct SpanTotals {
  Histogram durations;  // Of the spans that were measured whole.
  Int128 clipped_ns = 0;
  Int128 outer_ns = 0;
  Int128 self_ns = 0;
  std::uint64_t clipped_count = 0;

  [[nodiscard]] std::uint64_t Count() const { return durations.count() + clipped_count; }
  [[nodiscard]] Int128 TotalNs() const { return durations.sum() + clipped_ns; }
};

// Totals for each group of spans.
class SpanTable {
 public:
  void Open(std::uint32_t group, const Event& span, std::uint32_t lane) {
    SpanTotals& totals = GrowTo(totals_, group);
    if (span.Has(kClipped)) [[unlikely]] {
      ++totals.clipped_count;
      totals.clipped_ns += span.value;
    } else {
      totals.durations.Add(span.value);
    }
    // Outer time is the union of a group's spans on each lane, which counts recursion once.
    Covered& covered = covered_[std::uint64_t{lane} << 32U | group];
    const std::int64_t end = span.time + span.value;
    if (end > covered.until) {
      totals.outer_ns += end - std::max(span.time, covered.until);
      covered.until = end;
    }
    if (covered_.size() >= forget_at_) [[unlikely]] {
      covered_.KeepIf([&](std::uint64_t, Covered other) { return other.until > span.time; });
      forget_at_ = std::max(forget_at_, 2 * covered_.size());
    }
  }

  void Close(std::uint32_t group, std::int64_t self_ns) { totals_[group].self_ns += self_ns; }
  void EndRun() { covered_.Clear(); }

  // By group.
  [[nodiscard]] const std::vector<SpanTotals>& totals() const { return totals_; }

 private:
  struct Covered {
    std::int64_t until = INT64_MIN;
  };

  std::vector<SpanTotals> totals_;
  DenseMap<std::uint64_t, Covered> covered_;
  std::uint32_t forget_at_ = 1U << 15U;
};

}  // namespace ludus::trace
