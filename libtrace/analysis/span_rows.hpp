#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "libtrace/analysis/span_table.hpp"
#include "libtrace/analysis/summary.hpp"

namespace ludus::trace {

enum class SortKey { kSelf, kTotal, kOuter, kCount, kMean, kMax, kP50, kP95, kP99, kName };

// Throws Error.
SortKey ParseSortKey(std::string_view text);

// The `top` groups by the key, largest first and ties by name. As a tree, each path follows its parent, siblings are
// in that order, and the ancestors of the top ones are there too.
std::vector<SpanRow> SpanRows(const SpanTable& table, const Grouping& grouping, SortKey key, bool tree,
                              std::optional<std::size_t> top);

}  // namespace ludus::trace
