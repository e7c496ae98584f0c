#include "libtrace/analysis/profiles/function_table.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "libtrace/analysis/profiles/call_paths.hpp"
#include "libtrace/model/stack_names.hpp"

namespace ludus::trace {
namespace {

std::uint64_t Samples(Int128 weight) { return static_cast<std::uint64_t>(weight); }

void AddPlaces(const CallTree& tree, const std::vector<std::uint32_t>& row_of_call, std::vector<FunctionRow>& rows) {
  using Weight = std::pair<Int128, Int128>;
  std::vector<Weight> of_call(tree.calls.size());
  for (const CallTree::Node& node : tree.nodes) {
    of_call[node.call].first += node.self;
    of_call[node.call].second += node.total;
  }
  std::vector<Weight> heaviest(rows.size());
  for (std::size_t index = 1; index < tree.calls.size(); ++index) {
    const CallTree::Call& call = tree.calls[index];
    FunctionRow& row = rows[row_of_call[index]];
    Weight& most = heaviest[row_of_call[index]];
    // Ties must not go by the order of the input, which differs from format to format.
    if (std::tie(of_call[index], row.module, row.file, row.line) <= std::tie(most, call.module, call.file, call.line))
      continue;
    most = of_call[index];
    row.module = call.module;
    row.file = call.file;
    row.line = call.line;
  }
}

std::vector<FunctionRow> RowsByName(const CallTree& tree) {
  StringTable names;
  std::vector<FunctionRow> rows;
  std::vector<std::uint32_t> row_of_call(tree.calls.size());
  for (std::size_t call = 1; call < tree.calls.size(); ++call) {
    row_of_call[call] = Index(names.Intern(tree.calls[call].name)) - 1;
    if (row_of_call[call] == rows.size()) rows.push_back({tree.calls[call].name});
  }
  std::vector<std::uint32_t> path;
  std::vector<std::uint32_t> times_on_path(rows.size());
  for (const CallVisit& visit : DepthFirst(tree)) {
    for (; path.size() > visit.depth; path.pop_back()) --times_on_path[path.back()];
    const CallTree::Node& node = tree.nodes[visit.node];
    const std::uint32_t row = path.emplace_back(row_of_call[node.call]);
    rows[row].self_samples += Samples(node.self);
    if (times_on_path[row]++ == 0) rows[row].total_samples += Samples(node.total);
  }
  AddPlaces(tree, row_of_call, rows);
  return rows;
}

// Stacks are deep, so a caller that only passes its samples on to one callee comes with that and is not counted.
std::vector<bool> HeaviestPaths(const CallTree& tree, std::size_t top) {
  std::vector<bool> passes_on(tree.nodes.size());
  for (const CallTree::Node& node : tree.nodes) {
    if (node.total == tree.nodes[node.parent].total) passes_on[node.parent] = true;
  }
  std::vector<std::uint32_t> ranked(tree.nodes.size());
  std::iota(ranked.begin(), ranked.end(), 0);
  std::erase_if(ranked, [&](std::uint32_t node) { return passes_on[node]; });
  std::stable_sort(ranked.begin(), ranked.end(), [&](std::uint32_t first, std::uint32_t second) {
    return tree.nodes[first].total > tree.nodes[second].total;
  });
  ranked.resize(std::min(ranked.size(), top));
  std::vector<bool> shown(tree.nodes.size());
  for (std::uint32_t node : ranked) {
    for (; !shown[node]; node = tree.nodes[node].parent) shown[node] = true;
  }
  return shown;
}

std::vector<FunctionRow> RowsOfPaths(const CallTree& tree, std::size_t top) {
  const std::vector<bool> shown = HeaviestPaths(tree, top);
  std::vector<FunctionRow> rows;
  for (const CallVisit& visit : DepthFirst(tree)) {
    if (!shown[visit.node]) continue;
    const CallTree::Node& node = tree.nodes[visit.node];
    const CallTree::Call& call = tree.CallOf(visit.node);
    rows.push_back({call.name, Samples(node.self), Samples(node.total), call.module, {}, 0, visit.depth});
  }
  return rows;
}

}  // namespace

CallTree FunctionTable::Tree(const Trace& trace) const {
  CallPaths paths(trace);
  for (std::uint32_t stack = 0; stack < samples_.size(); ++stack) {
    if (samples_[stack] > 0)
      paths.AddSelf(paths.OfStack(CallTree::kRoot, StackId{stack}), static_cast<std::int64_t>(samples_[stack]));
  }
  return paths.Tree(CallTree::Unit::kSamples);
}

FunctionFigures FunctionTable::Figures(const Trace& trace, SortKey sort, bool as_tree,
                                       std::optional<std::size_t> top) const {
  FunctionFigures figures;
  if (samples_.empty()) return figures;
  const CallTree tree = Tree(trace);
  figures.samples = Samples(tree.Total());
  figures.rows = RowsByName(tree);
  for (const FunctionRow& row : figures.rows) {
    if (row.name == kStackCutShort) figures.cut_short = row.total_samples;
    if (row.name == kCallerUnknown) figures.caller_unknown = row.total_samples;
  }
  const auto weight = [by_total = !as_tree && (sort == SortKey::kTotal || sort == SortKey::kOuter),
                       sort](const FunctionRow& row) {
    if (sort == SortKey::kName) return std::pair<std::uint64_t, std::uint64_t>();
    return by_total ? std::pair(row.total_samples, row.self_samples) : std::pair(row.self_samples, row.total_samples);
  };
  std::sort(figures.rows.begin(), figures.rows.end(), [&](const FunctionRow& first, const FunctionRow& second) {
    return weight(first) != weight(second) ? weight(first) > weight(second) : first.name < second.name;
  });
  figures.row_count = figures.rows.size();
  figures.rows.resize(std::min(figures.rows.size(), top.value_or(SIZE_MAX)));
  if (!as_tree) return figures;
  const CallTree merged = MergeByName({&tree});
  figures.tree = RowsOfPaths(merged, top.value_or(SIZE_MAX));
  figures.tree_row_count = merged.nodes.size() - 1;
  return figures;
}

}  // namespace ludus::trace
