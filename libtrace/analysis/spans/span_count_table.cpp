#include "libtrace/analysis/spans/span_count_table.hpp"

#include <algorithm>

#include "libtrace/base/dense_index.hpp"
#include "libtrace/json/view.hpp"
#include "libtrace/model/span_counts.hpp"

namespace ludus::trace {

void SpanCountTable::Open(std::uint32_t group, const Event& span, std::string_view arguments, std::uint32_t lane) {
  if (span.Has(kClipped)) return;
  const auto add = [&](std::string_view name, JsonView value) {
    const std::int64_t amount = value.Integer().value_or(-1);
    if (amount >= 0) Add(name, amount, group, span, GrowTo(lanes_, lane));
  };
  while (const std::optional<JsonMember> argument = TakeMember(arguments)) {
    if (argument->Is(kSpanCpuKey)) add(kSpanCpuKey, argument->value);
    if (!argument->Is(kSpanCountsKey) || !argument->value.IsObject()) continue;
    std::string_view counts = argument->value.Inside();
    while (const std::optional<JsonMember> count = TakeMember(counts)) add(count->key.String(), count->value);
  }
}

void SpanCountTable::Add(std::string_view name, std::int64_t amount, std::uint32_t group, const Event& span,
                         Lane& lane) {
  const auto column = static_cast<std::size_t>(std::find(names_.begin(), names_.end(), name) - names_.begin());
  if (column == names_.size()) {
    kSpanCountLimit.Check(column + 1);
    names_.emplace_back(name);
  }
  SpanCount& count = GrowTo(GrowTo(groups_, group), column);
  ++count.spans;
  count.total += amount;
  count.self += amount;

  std::vector<OpenSpan>& open = GrowTo(lane, column);
  while (!open.empty() && (open.back().end <= span.time || open.back().end < span.End())) open.pop_back();
  if (!open.empty()) groups_[open.back().group][column].self -= amount;
  open.push_back({span.End(), group});
}

std::vector<SpanCount> SpanCountTable::Of(std::uint32_t group) const {
  std::vector<SpanCount> counts = group < groups_.size() ? groups_[group] : std::vector<SpanCount>();
  counts.resize(names_.size());
  for (SpanCount& count : counts) count.self = std::max<Int128>(count.self, 0);
  return counts;
}

}  // namespace ludus::trace
