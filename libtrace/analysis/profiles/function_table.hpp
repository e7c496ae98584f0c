#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "libtrace/analysis/profiles/call_tree.hpp"
#include "libtrace/analysis/spans/span_rows.hpp"
#include "libtrace/analysis/summary.hpp"

namespace ludus::trace {

// Stack samples by function.
class FunctionTable {
 public:
  void Add(const Event& sample) { ++GrowTo(samples_, Index(sample.Stack())); }

  // With a node for each line of a function.
  [[nodiscard]] CallTree Tree(const Trace& trace) const;
  // A function that recurses counts once in a sample's total.
  [[nodiscard]] FunctionFigures Figures(const Trace& trace, SortKey sort, bool as_tree,
                                        std::optional<std::size_t> top) const;

 private:
  std::vector<std::uint64_t> samples_;  // By stack.
};

}  // namespace ludus::trace
