#pragma once

#include <cstdint>
#include <vector>

#include "libtrace/analysis/call_tree.hpp"
#include "libtrace/analysis/summary.hpp"

namespace ludus::trace {

// Stack samples by function.
class FunctionTable {
 public:
  void Add(const Event& sample) {
    ++GrowTo(samples_, Index(sample.Stack()));
    ++count_;
  }

  [[nodiscard]] std::uint64_t count() const { return count_; }
  // Merged by name.
  [[nodiscard]] CallTree Tree(const Trace& trace) const;
  // Most self samples first. A function that recurses counts once in a sample's total.
  [[nodiscard]] std::vector<FunctionRow> Rows(const Trace& trace) const;

 private:
  std::vector<std::uint64_t> samples_;  // By stack.
  std::uint64_t count_ = 0;
};

}  // namespace ludus::trace
