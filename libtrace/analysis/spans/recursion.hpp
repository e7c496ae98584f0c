#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "libtrace/base/dense_index.hpp"
#include "libtrace/model/event.hpp"

namespace ludus::trace {

// For each group, the time that its spans spent inside another span of the same group. Outer time leaves that out, so
// it counts recursion once.
class RecursionTable {
 public:
  // For spans as the Nester opens them.
  [[gnu::always_inline]] void Open(std::uint32_t group, const Event& span, std::uint32_t lane) {
    std::int64_t& until = CoveredUntil(lane, group);
    const std::int64_t end = span.time + span.value;
    if (span.time < until) [[unlikely]] {
      GrowTo(nested_ns_, group) += std::min(end, until) - span.time;
      until = std::max(end, until);
    } else {
      until = end;
    }
  }

  // No span that is still to come begins before this time.
  void Settle(std::int64_t earliest_to_come) {
    if (others_.size() < forget_at_) return;
    others_.KeepIf([&](std::uint64_t, Covered other) { return other.until > earliest_to_come; });
    forget_at_ = std::max(forget_at_, 2 * others_.size());
  }

  void EndRun() {
    common_.clear();
    others_.Clear();
  }

  [[nodiscard]] Int128 NestedNs(std::uint32_t group) const { return group < nested_ns_.size() ? nested_ns_[group] : 0; }

 private:
  struct Covered {
    std::int64_t until = INT64_MIN;
  };

  // Few traces have more lanes or groups than a plain table can hold. Its rows are not a power of two long, or they
  // would all compete for the same few places in the cache.
  static constexpr std::size_t kCommonLanes = 64;
  static constexpr std::size_t kCommonGroups = 4096 + 72;

  [[gnu::always_inline]] std::int64_t& CoveredUntil(std::uint32_t lane, std::uint32_t group) {
    const std::size_t place = lane * kCommonGroups + group;
    if (group < kCommonGroups && place < common_.size()) [[likely]] {
      return common_[place].until;
    }
    return RarelyCoveredUntil(lane, group);
  }

  [[gnu::noinline]] std::int64_t& RarelyCoveredUntil(std::uint32_t lane, std::uint32_t group) {
    if (lane < kCommonLanes && group < kCommonGroups) return GrowTo(common_, lane * kCommonGroups + group).until;
    return others_[std::uint64_t{lane} << 32U | group].until;
  }

  std::vector<Int128> nested_ns_;  // By group.
  std::vector<Covered> common_;
  DenseMap<std::uint64_t, Covered> others_;
  std::uint32_t forget_at_ = 1U << 15U;
};

}  // namespace ludus::trace
