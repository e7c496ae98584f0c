#include "libtrace/analysis/function_table.hpp"

#include <algorithm>
#include <tuple>

#include "libtrace/analysis/call_paths.hpp"

namespace ludus::trace {

CallTree FunctionTable::Tree(const Trace& trace) const {
  CallPaths paths(trace);
  for (std::uint32_t stack = 0; stack < samples_.size(); ++stack) {
    if (samples_[stack] > 0)
      paths.AddSelf(paths.OfStack(CallTree::kRoot, StackId{stack}), static_cast<std::int64_t>(samples_[stack]));
  }
  const CallTree by_line = paths.Tree(CallTree::Unit::kSamples);
  return MergeByName({&by_line});
}

std::vector<FunctionRow> FunctionTable::Rows(const Trace& trace) const {
  const CallTree tree = Tree(trace);
  std::vector<FunctionRow> rows;  // Of each call but the root's.
  for (std::size_t call = 1; call < tree.calls.size(); ++call) rows.push_back({tree.calls[call].name});
  std::vector<std::uint32_t> path;
  std::vector<std::uint32_t> times_on_path(rows.size());
  for (const CallVisit visit : DepthFirst(tree)) {
    for (; path.size() > visit.depth; path.pop_back()) --times_on_path[path.back()];
    const CallTree::Node& node = tree.nodes[visit.node];
    const std::uint32_t row = path.emplace_back(node.call - 1);
    rows[row].self_samples += static_cast<std::uint64_t>(node.self);
    if (times_on_path[row]++ == 0) rows[row].total_samples += static_cast<std::uint64_t>(node.total);
  }
  std::sort(rows.begin(), rows.end(), [](const FunctionRow& first, const FunctionRow& second) {
    return std::tie(second.self_samples, second.total_samples, first.name) <
           std::tie(first.self_samples, first.total_samples, second.name);
  });
  return rows;
}

}  // namespace ludus::trace
