#include "libtrace/analysis/function_table.hpp"

#include <algorithm>
#include <tuple>

namespace ludus::trace {
namespace {

// The part of the stack tree that has samples, with links from callers to callees.
struct Node {
  std::uint64_t self = 0;
  std::uint64_t total = 0;
  std::uint32_t unvisited_callee = 0;
  std::uint32_t sibling = 0;
  bool linked = false;
};

std::vector<Node> LinkTree(const Trace& trace, const std::vector<std::uint64_t>& samples) {
  std::vector<Node> nodes(samples.size());
  for (std::uint32_t leaf = 1; leaf < samples.size(); ++leaf) {
    nodes[leaf].self = nodes[leaf].total = samples[leaf];
    for (std::uint32_t node = leaf; samples[leaf] > 0 && node != 0 && !nodes[node].linked;) {
      const std::uint32_t caller = Index(trace.Frame(StackId{node}).caller);
      const std::uint32_t sibling = std::exchange(GrowTo(nodes, caller).unvisited_callee, node);
      nodes[node].sibling = sibling;
      nodes[node].linked = true;
      node = caller;
    }
  }
  return nodes;
}

}  // namespace

std::vector<FunctionRow> FunctionTable::Rows(const Trace& trace) const {
  if (samples_.empty()) return {};
  std::vector<Node> nodes = LinkTree(trace, samples_);
  DenseIndex<std::uint64_t> functions;
  std::vector<FunctionRow> rows;
  std::vector<std::uint32_t> times_on_path;
  const auto row_of = [&](std::uint32_t node) {
    const StringId function = trace.Frame(StackId{node}).function;
    const auto [row, added] = functions.Intern(Index(function));
    if (added) rows.push_back({function == StringId::kEmpty ? "[Unknown]" : std::string(trace.strings[function])});
    return row;
  };
  if (samples_[0] > 0) {
    const std::uint32_t unknown = row_of(0);
    rows[unknown].self_samples = rows[unknown].total_samples = samples_[0];
  }

  for (std::uint32_t node = 0; node != 0 || nodes[0].unvisited_callee != 0;) {
    if (const std::uint32_t callee = nodes[node].unvisited_callee; callee != 0) {
      nodes[node].unvisited_callee = nodes[callee].sibling;
      ++GrowTo(times_on_path, row_of(callee));
      node = callee;
      continue;
    }
    const std::uint32_t row = row_of(node);
    rows[row].self_samples += nodes[node].self;
    if (--times_on_path[row] == 0) rows[row].total_samples += nodes[node].total;
    const std::uint32_t caller = Index(trace.Frame(StackId{node}).caller);
    nodes[caller].total += nodes[node].total;
    node = caller;
  }
  std::sort(rows.begin(), rows.end(), [](const FunctionRow& first, const FunctionRow& second) {
    return std::tie(second.self_samples, second.total_samples, first.name) <
           std::tie(first.self_samples, first.total_samples, second.name);
  });
  return rows;
}

}  // namespace ludus::trace
