#include "libtrace/analysis/profiles/function_table.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <span>
#include <tuple>

#include <fmt/format.h>

#include "libtrace/analysis/profiles/call_paths.hpp"
#include "libtrace/analysis/profiles/system_code.hpp"
#include "libtrace/model/stack_names.hpp"
#include "libtrace/model/summed_sample.hpp"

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

// `counts` has the same nodes as `tree`, and counts the samples that it weighs.
std::vector<FunctionRow> RowsByFunction(const CallTree& tree, const CallTree& counts) {
  StringTable names;
  DenseIndex<std::array<StringId, 2>> functions;
  std::vector<FunctionRow> rows;
  std::vector<std::uint32_t> row_of_call(tree.calls.size());
  for (std::size_t call = 1; call < tree.calls.size(); ++call) {
    row_of_call[call] =
        functions.Intern({names.Intern(tree.calls[call].name), names.Intern(tree.calls[call].module)}).index;
    if (row_of_call[call] == rows.size()) rows.push_back({tree.calls[call].name});
  }
  std::vector<std::uint32_t> path;
  std::vector<std::uint32_t> times_on_path(rows.size());
  for (const CallVisit& visit : DepthFirst(tree)) {
    for (; path.size() > visit.depth; path.pop_back()) --times_on_path[path.back()];
    const CallTree::Node& node = tree.nodes[visit.node];
    const std::uint32_t row = path.emplace_back(row_of_call[node.call]);
    rows[row].self_samples += Samples(counts.nodes[visit.node].self);
    rows[row].self_weight += node.self;
    if (times_on_path[row]++ > 0) continue;
    rows[row].total_samples += Samples(counts.nodes[visit.node].total);
    rows[row].total_weight += node.total;
  }
  AddPlaces(tree, row_of_call, rows);
  return rows;
}

// Names each call by its module or its line. One that has no line keeps the name of its function.
CallTree Renamed(CallTree tree, GroupBy::Field by) {
  for (CallTree::Call& call : std::span(tree.calls).subspan(1)) {
    if (by == GroupBy::Field::kModule) {
      call = {call.module.empty() ? std::string(CallPaths::kUnknown) : call.module, call.module};
    } else if (call.line > 0) {
      call.name = fmt::format("{} at {}:{}", call.name, call.file.substr(call.file.find_last_of("/\\") + 1), call.line);
    }
  }
  return tree;
}

// Of sorted rows.
void KeepTopAndLeaders(std::vector<FunctionRow>& rows, std::size_t top, std::size_t leaders) {
  if (rows.size() <= top) return;
  std::set<std::size_t> beyond_top;
  for (const auto weight : {&FunctionRow::self_weight, &FunctionRow::total_weight}) {
    std::vector<std::size_t> places(leaders > 0 ? rows.size() : 0);
    std::iota(places.begin(), places.end(), 0);
    std::ranges::stable_sort(places, std::greater(), [&](std::size_t place) { return rows[place].*weight; });
    for (std::size_t rank = 0; rank < std::min(leaders, places.size()); ++rank) {
      if (places[rank] >= top) beyond_top.insert(places[rank]);
    }
  }
  for (const std::size_t place : beyond_top) std::swap(rows[top++], rows[place]);
  rows.resize(top);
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

std::vector<FunctionRow> RowsOfPaths(const CallTree& tree, const CallTree& counts, std::size_t top) {
  const std::vector<bool> shown = HeaviestPaths(tree, top);
  std::vector<FunctionRow> rows;
  for (const CallVisit& visit : DepthFirst(tree)) {
    if (!shown[visit.node]) continue;
    const CallTree::Node& node = tree.nodes[visit.node];
    const CallTree::Call& call = tree.CallOf(visit.node);
    rows.push_back({.name = call.name,
                    .self_samples = Samples(counts.nodes[visit.node].self),
                    .total_samples = Samples(counts.nodes[visit.node].total),
                    .module = call.module,
                    .depth = visit.depth,
                    .self_weight = node.self,
                    .total_weight = node.total});
  }
  return rows;
}

}  // namespace

void FunctionTable::Add(const Event& sample, const Batch& batch) {
  const std::int64_t samples = SamplesIn(sample, batch.TextOf(sample));
  ForEachWeight(batch.TextOf(sample), [&](const Measure& weight) {
    OfType& type = types_[weight.id];
    const auto add_to = [&](Tally& tally) { tally = {tally.samples + samples, tally.weight + weight.value}; };
    add_to(GrowTo(type.by_stack, Index(sample.Stack())));
    if (by_.IsOfTracks()) add_to(type.by_track[sample.track]);
    type.squared_weights +=
        static_cast<double>(weight.value) / static_cast<double>(samples) * static_cast<double>(weight.value);
  });
}

CallTree FunctionTable::TreeOf(Int128 Tally::*summed, const Trace& trace, std::string_view type_name) const {
  const auto chosen = std::ranges::find_if(
      types_, [&](const auto& entry) { return type_name.empty() || trace.measures[entry.first].name == type_name; });
  if (chosen == types_.end()) return {CallTree::Unit::kSamples};
  const auto& [id, type] = *chosen;
  CallPaths paths(trace);
  for (std::uint32_t stack = 0; stack < type.by_stack.size(); ++stack) {
    const Tally& tally = type.by_stack[stack];
    if (tally.samples > 0) paths.AddSelf(paths.OfStack(CallTree::kRoot, StackId{stack}), tally.*summed);
  }
  CallTree tree = paths.Tree(CallTree::Unit::kSamples);
  if (summed != &Tally::weight) return tree;
  tree.weighting = {trace.measures[id].name, trace.measures[id].unit};
  if (tree.Total() > 0) tree.weighting.typical = type.squared_weights / static_cast<double>(tree.Total());
  return tree;
}

std::vector<FunctionRow> FunctionTable::RowsOfTracks(const Trace& trace) const {
  std::map<std::string, FunctionRow> by_name;
  for (const auto& [track, tally] : types_.begin()->second.by_track) {
    FunctionRow& row = by_name[by_.NameOf(track, trace)];
    row.total_samples = row.self_samples += Samples(tally.samples);
    row.total_weight = row.self_weight += tally.weight;
  }
  std::vector<FunctionRow> rows;
  rows.reserve(by_name.size());
  for (const auto& [name, row] : by_name) rows.emplace_back(row).name = name;
  return rows;
}

std::vector<FunctionRow> FunctionTable::Owners(const Trace& trace) const {
  constexpr std::size_t kMostOwners = 10;
  const auto& [id, type] = *types_.begin();
  constexpr std::array kOwnedTypes{kBlockedSamples, kAllocatedSamples, kLeakedSamples, kPeakSamples};
  if (std::ranges::count(kOwnedTypes, trace.measures[id].name) == 0) return {};
  std::map<std::string_view, Int128> by_name;
  for (std::uint32_t stack = 0; stack < type.by_stack.size(); ++stack) {
    if (type.by_stack[stack].weight == 0) continue;
    const std::string_view name = trace.strings[OwnerOf(StackId{stack}, trace)];
    by_name[name.empty() ? CallPaths::kUnknown : name] += type.by_stack[stack].weight;
  }
  std::vector<FunctionRow> rows;
  rows.reserve(by_name.size());
  for (const auto& [name, weight] : by_name) rows.push_back({.name = std::string(name), .self_weight = weight});
  std::ranges::stable_sort(rows, std::greater(), &FunctionRow::self_weight);
  rows.resize(std::min(rows.size(), kMostOwners));
  return rows;
}

FunctionFigures FunctionTable::Figures(const Trace& trace, SortKey sort, bool as_tree, std::optional<std::size_t> top,
                                       std::size_t leaders) const {
  FunctionFigures figures;
  if (by_.GroupsSamples()) figures.grouped_by = by_.ToString();
  if (types_.empty()) return figures;
  figures.simulated = std::ranges::all_of(trace.runs, &Run::WasSimulated);
  std::set<MeasureId> all_types = trace.weights_left_out;
  for (const auto& [type, samples] : types_) all_types.insert(type);
  for (const MeasureId type : all_types) figures.types.push_back(trace.measures[type]);
  figures.type = trace.measures[types_.begin()->first];
  const CallTree tree = Tree(trace);
  const CallTree counts = TreeOf(&Tally::samples, trace);
  figures.samples = Samples(counts.Total());
  figures.weight = tree.Total();
  figures.owners = Owners(trace);
  figures.rows = RowsByFunction(tree, counts);
  for (const FunctionRow& row : figures.rows) {
    if (row.name == kStackCutShort) figures.cut_short = row.total_samples;
    if (row.name == kCallerUnknown) figures.caller_unknown = row.total_samples;
  }
  if (by_.IsOfTracks()) figures.rows = RowsOfTracks(trace);
  if (by_.IsOnlyOfSamples()) figures.rows = RowsByFunction(Renamed(tree, by_.field), counts);
  const auto weight = [by_total = !as_tree && (sort == SortKey::kTotal || sort == SortKey::kOuter),
                       sort](const FunctionRow& row) {
    if (sort == SortKey::kName) return std::pair<Int128, Int128>();
    return by_total ? std::pair(row.total_weight, row.self_weight) : std::pair(row.self_weight, row.total_weight);
  };
  std::sort(figures.rows.begin(), figures.rows.end(), [&](const FunctionRow& first, const FunctionRow& second) {
    return weight(first) != weight(second) ? weight(first) > weight(second)
                                           : std::tie(first.name, first.module) < std::tie(second.name, second.module);
  });
  figures.row_count = figures.rows.size();
  KeepTopAndLeaders(figures.rows, top.value_or(SIZE_MAX), leaders);
  if (!as_tree) return figures;
  const CallTree merged = MergeByFunction(tree);
  figures.tree = RowsOfPaths(merged, MergeByFunction(counts), top.value_or(SIZE_MAX));
  figures.tree_row_count = merged.nodes.size() - 1;
  return figures;
}

}  // namespace ludus::trace
