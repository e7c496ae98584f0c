#include "libtrace/analysis/spans/span_count_table.hpp"

#include <algorithm>

#include "libtrace/base/dense_index.hpp"

namespace ludus::trace {

[[gnu::flatten]] void SpanCountTable::Open(std::uint32_t group, const Event& span, const Measures& measures,
                                           const MeasureTypes& types, std::uint32_t lane) {
  if (span.Has(kClipped)) return;
  // All that does not depend on the count is looked up once, since this runs for every span of a recording.
  std::vector<SpanCount>& counts = GrowTo(groups_, group);
  Lane& open_spans = GrowTo(lanes_, lane);
  std::size_t room = std::min(counts.size(), open_spans.size());
  const std::int64_t begin = span.time;
  const std::int64_t end = span.End();
  for (const Measure measure : measures) {
    if (measure.kind > MeasureKind::kCount || measure.value < 0) continue;
    std::uint32_t column = Index(measure.id) < columns_.size() ? columns_[Index(measure.id)] : UINT32_MAX;
    if (column >= room) [[unlikely]] {
      column = AddType(measure.id, types[measure.id].name);
      room = names_.size();
      counts.resize(room);
      open_spans.resize(room);
    }
    SpanCount& count = counts[column];
    ++count.spans;
    count.total += measure.value;
    count.self += measure.value;

    std::vector<OpenSpan>& open = open_spans[column];
    while (!open.empty() && (open.back().end <= begin || open.back().end < end)) open.pop_back();
    if (!open.empty()) groups_[open.back().group][column].self -= measure.value;
    OpenSpan& opened = open.emplace_back();
    opened.end = end;
    opened.group = group;
  }
}

// Returns the type's column, which it may already have.
[[gnu::noinline]] std::uint32_t SpanCountTable::AddType(MeasureId type, const std::string& name) {
  const auto column = static_cast<std::uint32_t>(std::find(names_.begin(), names_.end(), name) - names_.begin());
  if (column == names_.size()) {
    kSpanCountLimit.Check(column + 1);
    names_.push_back(name);
  }
  return GrowTo(columns_, Index(type), UINT32_MAX) = column;
}

std::vector<SpanCount> SpanCountTable::Of(std::uint32_t group) const {
  std::vector<SpanCount> counts = group < groups_.size() ? groups_[group] : std::vector<SpanCount>();
  counts.resize(names_.size());
  for (SpanCount& count : counts) count.self = std::max<Int128>(count.self, 0);
  return counts;
}

}  // namespace ludus::trace
