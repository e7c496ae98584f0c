#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "libtrace/model/ids.hpp"
#include "libtrace/model/weighting.hpp"

namespace ludus::trace {

// Call paths and their weights, as plain data that needs no Trace. It may be a million deep: never recurse over it.
struct CallTree {
  enum class Unit { kSamples, kNanoseconds };
  static constexpr std::uint32_t kRoot = 0;

  // A function at one line, a span's name or a thread. What is not known is empty, or line 0.
  struct Call {
    std::string name{};
    std::string module{};
    std::string file{};
    std::uint32_t line = 0;
  };
  struct Node {
    std::uint32_t parent = kRoot;
    std::uint32_t call = 0;
    Int128 self = 0;
    Int128 total = 0;
  };

  Unit unit = Unit::kNanoseconds;
  // The root stands for the whole trace, and has the first call, which has no name. A parent is before its children.
  std::vector<Node> nodes = std::vector<Node>(1);
  std::vector<Call> calls = std::vector<Call>(1);
  Weighting weighting{};  // Only if it is of samples.

  [[nodiscard]] const Call& CallOf(std::uint32_t node) const { return calls[nodes[node].call]; }
  [[nodiscard]] Int128 Total() const { return nodes[kRoot].total; }
  // Works out every total from the self weights.
  void SumUp();
};

struct CallVisit {
  std::uint32_t node;
  std::uint32_t depth;  // 0 for a child of the root.
};

// Every node but the root, each before its children. Siblings come heaviest first, and then by name.
std::vector<CallVisit> DepthFirst(const CallTree& tree);

// The sum of trees of one unit, in which paths with the same names are one. Of a single tree, it joins the lines of
// each function. A name keeps the module and file of its first call, and no line.
CallTree MergeByName(const std::vector<const CallTree*>& trees);

// As MergeByName of one tree, but functions of one name in different modules stay apart.
CallTree MergeByFunction(const CallTree& tree);

// Both trees merged by name and given each other's paths with no weight, so that a node is the same path in both.
std::pair<CallTree, CallTree> AlignByName(const CallTree& base, const CallTree& head);

}  // namespace ludus::trace
