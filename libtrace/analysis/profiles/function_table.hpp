#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "libtrace/analysis/profiles/call_tree.hpp"
#include "libtrace/analysis/spans/span_rows.hpp"
#include "libtrace/analysis/summary.hpp"

namespace ludus::trace {

// Stack samples by function. Weights of different types cannot be added, so results are of the first type that has any.
class FunctionTable {
 public:
  explicit FunctionTable(GroupBy by) : by_(std::move(by)) {}

  void Add(const Event& sample, const Batch& batch);

  // Of weights, with a node for each line of a function.
  [[nodiscard]] CallTree Tree(const Trace& trace) const { return TreeOf(&Tally::weight, trace); }
  // The same for the type of that name.
  [[nodiscard]] CallTree Tree(const Trace& trace, std::string_view type) const {
    return TreeOf(&Tally::weight, trace, type);
  }
  // A function that recurses counts once in a sample's total. The first `leaders` by self and by total weight are kept
  // beside the `top` rows.
  [[nodiscard]] FunctionFigures Figures(const Trace& trace, SortKey sort, bool as_tree, std::optional<std::size_t> top,
                                        std::size_t leaders) const;

 private:
  struct Tally {
    Int128 samples = 0;
    Int128 weight = 0;
  };
  struct OfType {
    std::vector<Tally> by_stack;
    std::map<TrackId, Tally> by_track;  // Only if the rows are to be threads or processes.
    double squared_weights = 0;
  };

  // Whichever is summed, the tree has the same nodes.
  [[nodiscard]] CallTree TreeOf(Int128 Tally::*summed, const Trace& trace, std::string_view type_name = {}) const;

  [[nodiscard]] std::vector<FunctionRow> RowsOfTracks(const Trace& trace) const;
  [[nodiscard]] std::vector<FunctionRow> Owners(const Trace& trace) const;

  GroupBy by_;
  std::map<MeasureId, OfType> types_;
};

}  // namespace ludus::trace
