#include "libtrace/analysis/profiles/call_tree.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "libtrace/base/dense_index.hpp"

namespace ludus::trace {
namespace {

// Refers to the names of the trees that it is given.
class NameMerger {
 public:
  explicit NameMerger(bool by_module = false) : by_module_(by_module) {}

  // Adds the tree's paths with no weight, and says where each of its nodes went.
  std::vector<std::uint32_t> AddPaths(const CallTree& tree) {
    std::vector<std::uint32_t> calls(tree.calls.size());
    for (std::size_t index = 1; index < calls.size(); ++index) {
      const CallTree::Call& call = tree.calls[index];
      const Key key(call.name, by_module_ ? call.module : std::string_view());
      const auto [known, added] = names_.try_emplace(key, static_cast<std::uint32_t>(merged_.calls.size()));
      if (added) merged_.calls.push_back({call.name, call.module, call.file});
      calls[index] = known->second;
    }
    std::vector<std::uint32_t> places(tree.nodes.size());
    for (std::size_t index = 1; index < places.size(); ++index) {
      const CallTree::Node node{places[tree.nodes[index].parent], calls[tree.nodes[index].call]};
      const auto [path, added] = paths_.Intern(std::uint64_t{node.parent} << 32U | node.call);
      if (added) merged_.nodes.push_back(node);
      places[index] = path + 1;
    }
    return places;
  }

  CallTree& merged() { return merged_; }

 private:
  using Key = std::pair<std::string_view, std::string_view>;

  bool by_module_;
  CallTree merged_;
  std::map<Key, std::uint32_t> names_;
  DenseIndex<std::uint64_t> paths_;
};

void AddWeights(const CallTree& from, const std::vector<std::uint32_t>& places, CallTree& to) {
  if (from.nodes.size() > 1) {
    to.unit = from.unit;
    if (to.Total() == 0 || from.weighting.typical > to.weighting.typical) to.weighting = from.weighting;
  }
  for (std::size_t index = 0; index < places.size(); ++index) {
    to.nodes[places[index]].self += from.nodes[index].self;
    to.nodes[places[index]].total += from.nodes[index].total;
  }
}

}  // namespace

void CallTree::SumUp() {
  for (Node& node : nodes) node.total = node.self;
  for (std::size_t index = nodes.size() - 1; index > kRoot; --index)
    nodes[nodes[index].parent].total += nodes[index].total;
}

std::vector<CallVisit> DepthFirst(const CallTree& tree) {
  // The children of a node are children[starts[node]] up to children[starts[node + 1]].
  std::vector<std::uint32_t> starts(tree.nodes.size() + 1);
  for (std::size_t node = 1; node < tree.nodes.size(); ++node) ++starts[tree.nodes[node].parent];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::uint32_t> children(tree.nodes.size() - 1);
  for (std::uint32_t node = 1; node < tree.nodes.size(); ++node) children[--starts[tree.nodes[node].parent]] = node;

  const auto comes_later = [&](const CallVisit& first, const CallVisit& second) {
    return std::tie(tree.nodes[first.node].total, tree.CallOf(second.node).name, second.node) <
           std::tie(tree.nodes[second.node].total, tree.CallOf(first.node).name, first.node);
  };
  std::vector<CallVisit> pending;
  const auto push_children = [&](std::uint32_t node, std::uint32_t depth) {
    for (std::uint32_t at = starts[node]; at < starts[node + 1]; ++at) pending.push_back({children[at], depth});
    std::sort(pending.end() - (starts[node + 1] - starts[node]), pending.end(), comes_later);
  };
  std::vector<CallVisit> visits;
  visits.reserve(children.size());
  for (push_children(CallTree::kRoot, 0); !pending.empty();) {
    const CallVisit visit = visits.emplace_back(pending.back());
    pending.pop_back();
    push_children(visit.node, visit.depth + 1);
  }
  return visits;
}

CallTree MergeByName(const std::vector<const CallTree*>& trees) {
  NameMerger merger;
  for (const CallTree* tree : trees) AddWeights(*tree, merger.AddPaths(*tree), merger.merged());
  return std::move(merger.merged());
}

CallTree MergeByFunction(const CallTree& tree) {
  NameMerger merger(true);
  AddWeights(tree, merger.AddPaths(tree), merger.merged());
  return std::move(merger.merged());
}

std::pair<CallTree, CallTree> AlignByName(const CallTree& base, const CallTree& head) {
  NameMerger merger;
  const std::vector<std::uint32_t> base_places = merger.AddPaths(base);
  const std::vector<std::uint32_t> head_places = merger.AddPaths(head);
  std::pair<CallTree, CallTree> aligned{merger.merged(), merger.merged()};
  aligned.first.unit = base.unit;
  aligned.second.unit = head.unit;
  AddWeights(base, base_places, aligned.first);
  AddWeights(head, head_places, aligned.second);
  return aligned;
}

}  // namespace ludus::trace
