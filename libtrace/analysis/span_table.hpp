#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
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
      // Among hundreds of histograms a cell is rarely in cache, so it is asked for now and counted a few spans later.
      totals.durations.Prefetch(span.value);
      Uncounted& waiting = uncounted_[opened_++ % uncounted_.size()];
      Count(waiting);
      waiting.group = group;
      waiting.duration = span.value;
    }
    // Outer time is the union of a group's spans on each lane, which counts recursion once.
    std::int64_t& until = CoveredUntil(lane, group, span.time);
    const std::int64_t end = std::max(span.time + span.value, until);
    totals.outer_ns += end - std::max(span.time, until);
    until = end;
  }

  void Close(std::uint32_t group, std::int64_t self_ns) { totals_[group].self_ns += self_ns; }

  void EndRun() {
    for (const Uncounted& waiting : std::exchange(uncounted_, {})) Count(waiting);
    common_.clear();
    others_.Clear();
  }

  // By group; complete after EndRun.
  [[nodiscard]] const std::vector<SpanTotals>& totals() const { return totals_; }

 private:
  struct Uncounted {
    std::uint32_t group = 0;
    std::int64_t duration = -1;
  };
  struct Covered {
    std::int64_t until = INT64_MIN;
  };

  void Count(const Uncounted& waiting) {
    if (waiting.duration >= 0) totals_[waiting.group].durations.Add(waiting.duration);
  }

  // Few traces have more lanes or groups than a plain table can hold.
  std::int64_t& CoveredUntil(std::uint32_t lane, std::uint32_t group, std::int64_t now) {
    if (lane < 64 && group < 4096) [[likely]] {
      return GrowTo(GrowTo(common_, lane), group).until;
    }
    if (others_.size() >= forget_at_) {
      others_.KeepIf([&](std::uint64_t, Covered other) { return other.until > now; });
      forget_at_ = std::max(forget_at_, 2 * others_.size());
    }
    return others_[std::uint64_t{lane} << 32U | group].until;
  }

  std::vector<SpanTotals> totals_;
  std::array<Uncounted, 4> uncounted_{};
  std::size_t opened_ = 0;
  std::vector<std::vector<Covered>> common_;
  DenseMap<std::uint64_t, Covered> others_;
  std::uint32_t forget_at_ = 1U << 15U;
};

}  // namespace ludus::trace
