#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "libtrace/model/trace.hpp"

namespace ludus::trace::callgrind {

struct Function {
  StringId name{};
  StringId module{};

  bool operator==(const Function&) const = default;
};

// The costs of one event in one program: what each line cost by itself, and what each function's calls of another cost.
//
// The model has stacks, and a graph only knows direct callers. So the stacks are made up to fit it. In them, every
// line's own cost is exact. Apart from recursion, so is each function's total, and each caller's share of it.
class CallGraph {
 public:
  struct Line {
    std::uint32_t function;  // An index into the list of functions.
    StringId file;
    std::uint32_t number;

    bool operator==(const Line&) const = default;
  };
  using Sample = std::function<void(StackId, std::int64_t cost)>;

  // The sum of all own costs must fit in 63 bits.
  void AddOwn(const Line& line, std::int64_t cost) { own_[line] += cost; }
  void AddCall(std::uint32_t caller, std::uint32_t callee, std::int64_t cost) {
    calls_[std::uint64_t{caller} << 32U | callee] += static_cast<double>(cost);
  }

  [[nodiscard]] std::size_t size() const { return std::size_t{own_.size()} + calls_.size(); }

  // `files` has each function's own file.
  void MakeStacks(const std::vector<Function>& functions, const std::vector<StringId>& files, Trace& trace,
                  const Sample& sample) const;

 private:
  DenseMap<Line, std::int64_t> own_;
  DenseMap<std::uint64_t, double> calls_;  // With recursion, they may add up to far more than all the own costs.
};

}  // namespace ludus::trace::callgrind
