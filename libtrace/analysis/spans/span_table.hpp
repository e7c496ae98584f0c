#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "libtrace/analysis/histogram.hpp"
#include "libtrace/base/dense_index.hpp"
#include "libtrace/model/event.hpp"

namespace ludus::trace {

struct SpanTotals {
  Int128 self_ns = 0;
  Histogram durations;  // Of the spans that were measured whole.
  Int128 clipped_ns = 0;
  Int128 nested_ns = 0;  // Inside another span of the group.
  std::uint64_t clipped_count = 0;

  [[nodiscard]] std::uint64_t Count() const { return durations.count() + clipped_count; }
  [[nodiscard]] Int128 TotalNs() const { return durations.sum() + clipped_ns; }
  [[nodiscard]] Int128 OuterNs() const { return TotalNs() - nested_ns; }
};

// Totals for each group of spans.
class SpanTable {
 public:
  [[gnu::always_inline]] void Open(std::uint32_t group, const Event& span, std::uint32_t lane) {
    SpanTotals& totals = GrowTo(totals_, group);
    if (span.Has(kClipped)) [[unlikely]] {
      ++totals.clipped_count;
      totals.clipped_ns += span.value;
    } else {
      totals.durations.Add(span.value);
    }
    // Outer time is the union of a group's spans on each lane, which counts recursion once.
    std::int64_t& until = CoveredUntil(lane, group, span.time);
    const std::int64_t end = span.time + span.value;
    if (span.time < until) [[unlikely]] {
      totals.nested_ns += std::min(end, until) - span.time;
      until = std::max(end, until);
    } else {
      until = end;
    }
  }

  void Close(std::uint32_t group, std::int64_t self_ns) { totals_[group].self_ns += self_ns; }

  void EndRun() {
    common_.clear();
    others_.Clear();
  }

  // By group.
  [[nodiscard]] const std::vector<SpanTotals>& totals() const { return totals_; }

 private:
  struct Covered {
    std::int64_t until = INT64_MIN;
  };

  // Few traces have more lanes or groups than a plain table can hold.
  [[gnu::always_inline]] std::int64_t& CoveredUntil(std::uint32_t lane, std::uint32_t group, std::int64_t now) {
    if (lane < common_.size() && group < common_[lane].size()) [[likely]] {
      return common_[lane][group].until;
    }
    return RarelyCoveredUntil(lane, group, now);
  }

  [[gnu::noinline]] std::int64_t& RarelyCoveredUntil(std::uint32_t lane, std::uint32_t group, std::int64_t now) {
    if (lane < 64 && group < 4096) return GrowTo(GrowTo(common_, lane), group).until;
    if (others_.size() >= forget_at_) {
      others_.KeepIf([&](std::uint64_t, Covered other) { return other.until > now; });
      forget_at_ = std::max(forget_at_, 2 * others_.size());
    }
    return others_[std::uint64_t{lane} << 32U | group].until;
  }

  std::vector<SpanTotals> totals_;
  std::vector<std::vector<Covered>> common_;
  DenseMap<std::uint64_t, Covered> others_;
  std::uint32_t forget_at_ = 1U << 15U;
};

}  // namespace ludus::trace
