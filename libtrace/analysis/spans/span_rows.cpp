#include "libtrace/analysis/spans/span_rows.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include <fmt/format.h>

#include "libtrace/analysis/fold.hpp"
#include "libtrace/base/error.hpp"

namespace ludus::trace {
namespace {

constexpr std::array<std::string_view, 10> kSortKeys{"self", "total", "outer", "count", "mean",
                                                     "max",  "p50",   "p95",   "p99",   "name"};

Int128 OuterNs(const Fold& fold, std::uint32_t group) {
  return fold.spans().TotalsOf(group).TotalNs() - fold.recursion().NestedNs(group);
}

Int128 Weight(const Fold& fold, std::uint32_t group, SortKey key) {
  const SpanTotals& totals = fold.spans().TotalsOf(group);
  const Histogram& durations = totals.durations;
  const bool measured = durations.count() > 0;
  switch (key) {
    case SortKey::kSelf: return totals.self_ns;
    case SortKey::kTotal: return totals.TotalNs();
    case SortKey::kOuter: return OuterNs(fold, group);
    case SortKey::kCount: return totals.Count();
    case SortKey::kMean: return measured ? durations.Mean() : -1;
    case SortKey::kMax: return measured ? durations.max() : -1;
    case SortKey::kP50: return measured ? durations.Percentile(50) : -1;
    case SortKey::kP95: return measured ? durations.Percentile(95) : -1;
    case SortKey::kP99: return measured ? durations.Percentile(99) : -1;
    case SortKey::kName: break;
  }
  return 0;
}

// `ranked` holds every group; the result, the first `top` of them and their ancestors, depth first.
std::vector<std::uint32_t> AsTree(const std::vector<std::uint32_t>& ranked, std::size_t top, const Grouping& grouping) {
  std::vector<bool> shown(grouping.size());
  for (std::size_t place = 0; place < top; ++place) {
    for (std::uint32_t group = ranked[place]; group != Grouping::kNoGroup && !shown[group];
         group = grouping.Parent(group)) {
      shown[group] = true;
    }
  }
  std::vector<std::uint32_t> pending;
  std::vector<std::vector<std::uint32_t>> children(grouping.size());
  for (auto group = ranked.rbegin(); group != ranked.rend(); ++group) {
    const std::uint32_t parent = grouping.Parent(*group);
    if (shown[*group]) (parent == Grouping::kNoGroup ? pending : children[parent]).push_back(*group);
  }
  std::vector<std::uint32_t> order;
  while (!pending.empty()) {
    order.push_back(pending.back());
    pending.pop_back();
    pending.insert(pending.end(), children[order.back()].begin(), children[order.back()].end());
  }
  return order;
}

// The first `top` of `ranked`, and those of the rest that are among the first `leaders` by any figure.
std::vector<std::uint32_t> WithLeaders(std::vector<std::uint32_t> ranked, std::size_t top, std::size_t leaders,
                                       const Fold& fold) {
  std::vector<bool> kept(ranked.size());
  for (std::size_t place = 0; place < top; ++place) kept[ranked[place]] = true;
  const auto keep_by = [&](const auto& weight) {
    if (leaders == 0 || top == ranked.size()) return;
    std::vector<std::pair<Int128, std::size_t>> by_weight;
    for (std::size_t place = 0; place < ranked.size(); ++place) by_weight.emplace_back(-weight(ranked[place]), place);
    const auto end = by_weight.begin() + static_cast<std::ptrdiff_t>(std::min(leaders, by_weight.size()));
    std::nth_element(by_weight.begin(), end, by_weight.end());
    for (auto leader = by_weight.begin(); leader != end; ++leader) kept[ranked[leader->second]] = true;
  };
  for (const SortKey key :
       {SortKey::kSelf, SortKey::kTotal, SortKey::kCount, SortKey::kMax, SortKey::kP50, SortKey::kP95, SortKey::kP99}) {
    keep_by([&](std::uint32_t group) { return Weight(fold, group, key); });
  }
  for (std::size_t count = 0; count < fold.span_counts().names().size(); ++count)
    keep_by([&](std::uint32_t group) -> Int128 { return fold.span_counts().Of(group)[count].self; });
  std::erase_if(ranked, [&](std::uint32_t group) { return !kept[group]; });
  return ranked;
}

}  // namespace

SortKey ParseSortKey(std::string_view text) {
  const auto* const found = std::find(kSortKeys.begin(), kSortKeys.end(), text);
  if (found != kSortKeys.end()) return static_cast<SortKey>(found - kSortKeys.begin());
  throw Error(fmt::format(
      "cannot sort by '{}'; use self, total, outer, count, mean, max, p50, p95, p99, name or counts:NAME", text));
}

Spread SpreadOf(const Histogram& durations) {
  return {durations.min(), durations.Percentile(50), durations.Percentile(95), durations.Percentile(99),
          durations.max()};
}

std::vector<SpanRow> SpanRows(const Fold& fold, SortKey key, std::string_view by_count, bool tree,
                              std::optional<std::size_t> top, std::size_t leaders) {
  const Grouping& grouping = fold.groups();
  const SpanCountTable& counts = fold.span_counts();
  std::vector<Int128> weights(grouping.size());
  for (std::uint32_t group = 0; group < weights.size(); ++group) weights[group] = Weight(fold, group, key);
  if (!by_count.empty()) {
    const auto named = std::find(counts.names().begin(), counts.names().end(), by_count);
    if (named == counts.names().end())
      throw Error(fmt::format("cannot sort by {}, which no span has; record it with --per-span", by_count));
    for (std::uint32_t group = 0; group < weights.size(); ++group)
      weights[group] = counts.Of(group)[named - counts.names().begin()].self;
  }
  std::vector<std::uint32_t> order(weights.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::uint32_t first, std::uint32_t second) {
    if (fold.RepeatsOthers(first) != fold.RepeatsOthers(second)) return fold.RepeatsOthers(second);
    if (weights[first] != weights[second]) return weights[first] > weights[second];
    return grouping.LastName(first) < grouping.LastName(second);
  });
  const std::size_t kept = std::min(top.value_or(SIZE_MAX), order.size());
  order = tree ? AsTree(order, kept, grouping) : WithLeaders(std::move(order), kept, leaders, fold);

  std::vector<SpanRow> rows;
  rows.reserve(order.size());
  for (const std::uint32_t group : order) {
    const SpanTotals& totals = fold.spans().TotalsOf(group);
    SpanRow& row = rows.emplace_back(SpanRow{.name = grouping.Name(group),
                                             .group = group,
                                             .depth = grouping.Depth(group),
                                             .count = totals.Count(),
                                             .clipped_count = totals.clipped_count,
                                             .total_ns = totals.TotalNs(),
                                             .outer_ns = OuterNs(fold, group),
                                             .self_ns = totals.self_ns});
    row.repeats_others = fold.RepeatsOthers(group);
    row.counts = counts.Of(group);
    row.waits = fold.waits().OfGroup(group, row.total_ns);
    row.last_name_at = row.name.size() - grouping.LastName(group).size();
    if (totals.durations.count() > 0) row.spread = SpreadOf(totals.durations);
  }
  return rows;
}

}  // namespace ludus::trace
