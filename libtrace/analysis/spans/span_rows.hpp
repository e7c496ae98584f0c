#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "libtrace/analysis/histogram.hpp"
#include "libtrace/analysis/summary.hpp"

namespace ludus::trace {

class Fold;

enum class SortKey { kSelf, kTotal, kOuter, kCount, kMean, kMax, kP50, kP95, kP99, kName };

// Throws Error.
SortKey ParseSortKey(std::string_view text);

Spread SpreadOf(const Histogram& durations);

// The `top` groups by the key, largest first and ties by name. As a tree, each path follows its parent, siblings are
// in that order, and the ancestors of the top ones are there too. `by_count`, unless empty, names a count whose self
// figure stands in for the key; it throws Error if no span has it. Unless it is a tree, the first `leaders` by each
// of the other keys and counts follow.
std::vector<SpanRow> SpanRows(const Fold& fold, SortKey key, std::string_view by_count, bool tree,
                              std::optional<std::size_t> top, std::size_t leaders);

}  // namespace ludus::trace
