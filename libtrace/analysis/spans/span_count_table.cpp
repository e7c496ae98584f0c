#include "libtrace/analysis/spans/span_count_table.hpp"

#include <algorithm>

#include "libtrace/base/dense_index.hpp"

namespace ludus::trace {

void SpanCountTable::Open(std::uint32_t group, const Event& span, const Measures& measures, const MeasureTypes& types,
                          std::uint32_t lane) {
  if (span.Has(kClipped)) return;
  for (const Measure& measure : measures) {
    if (measure.kind > MeasureKind::kCount || measure.value < 0) continue;
    std::uint32_t& column = GrowTo(columns_, Index(measure.id), UINT32_MAX);
    if (column == UINT32_MAX) column = ColumnNamed(types[measure.id].name);
    Add(column, measure.value, group, span, GrowTo(lanes_, lane));
  }
}

std::uint32_t SpanCountTable::ColumnNamed(const std::string& name) {
  const auto column = static_cast<std::uint32_t>(std::find(names_.begin(), names_.end(), name) - names_.begin());
  if (column == names_.size()) {
    kSpanCountLimit.Check(column + 1);
    names_.push_back(name);
  }
  return column;
}

inline void SpanCountTable::Add(std::size_t column, std::int64_t amount, std::uint32_t group, const Event& span,
                                Lane& lane) {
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
