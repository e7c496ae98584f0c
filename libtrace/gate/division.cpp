#include "libtrace/gate/division.hpp"

#include <map>
#include <tuple>
#include <unordered_map>

#include "libtrace/analysis/spans/grouping.hpp"
#include "libtrace/base/dense_index.hpp"

namespace ludus::trace {

Division::Division(const std::vector<const CallTree*>& runs, std::size_t base_runs, const KeyOfPath& key_of,
                   std::string strays_name, std::vector<Part>& parts)
    : scales{1 / static_cast<double>(base_runs), 1 / static_cast<double>(runs.size() - base_runs)} {
  CallTree& paths = trees[0];
  std::unordered_map<std::string_view, std::uint32_t> names;
  DenseIndex<std::uint64_t> known_paths;
  for (const CallTree* run : runs) {
    if (run->nodes.size() > 1) std::tie(paths.unit, paths.weighting) = std::tie(run->unit, run->weighting);
    std::vector<std::uint32_t> calls(run->calls.size());
    for (std::size_t call = 1; call < calls.size(); ++call) {
      calls[call] = names.try_emplace(run->calls[call].name, paths.calls.size()).first->second;
      GrowTo(paths.calls, calls[call]) = run->calls[call];  // The head's file and line stand.
    }
    std::vector<std::uint32_t>& place = places.emplace_back(run->nodes.size());
    for (std::size_t node = 1; node < place.size(); ++node) {
      const CallTree::Node path{place[run->nodes[node].parent], calls[run->nodes[node].call]};
      const auto [index, added] = known_paths.Intern(std::uint64_t{path.parent} << 32U | path.call);
      if (added) paths.nodes.push_back(path);
      place[node] = index + 1;
    }
  }
  trees[1] = paths;

  part_of = host_of = {static_cast<std::uint32_t>(parts.size())};
  parts.push_back({std::move(strays_name), {true, true}});
  std::map<std::pair<std::uint32_t, std::string>, std::uint32_t> known_parts;
  for (std::uint32_t path = 1; path < paths.nodes.size(); ++path) {
    const auto [known, added] = known_parts.try_emplace({paths.nodes[path].call, key_of(*this, path)}, parts.size());
    if (added) parts.push_back({paths.CallOf(path).name, {}, path, path});
    part_of.push_back(known->second);
  }
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const std::size_t side = run < base_runs ? 0 : 1;
    for (std::size_t node = 1; node < places[run].size(); ++node) {
      trees.at(side).nodes[places[run][node]].self += runs[run]->nodes[node].self;
      parts[part_of[places[run][node]]].in_side.at(side) = true;
    }
  }
  const auto weight = [&](std::uint32_t path) { return trees[0].nodes[path].self + trees[1].nodes[path].self; };
  for (std::uint32_t path = 1; path < paths.nodes.size(); ++path) {
    Part& part = parts[part_of[path]];
    host_of.push_back(part.Shared() ? part_of[path] : host_of[paths.nodes[path].parent]);
    if (weight(path) > weight(part.heaviest_path)) part.heaviest_path = path;
    if (Gain(path) > Gain(part.path_of_most_gain)) part.path_of_most_gain = path;
  }
  for (CallTree& tree : trees) tree.SumUp();
}

std::string Division::PathText(std::uint32_t path) const {
  std::vector<std::uint32_t> outwards;
  for (; path != CallTree::kRoot; path = trees[0].nodes[path].parent) outwards.push_back(path);
  std::string text;
  for (auto step = outwards.rbegin(); step != outwards.rend(); ++step)
    text.append(step == outwards.rbegin() ? "" : Grouping::kPathSeparator).append(trees[0].CallOf(*step).name);
  return text;
}

double Division::Gain(std::uint32_t path) const {
  return static_cast<double>(trees[1].nodes[path].self) * scales[1] -
         static_cast<double>(trees[0].nodes[path].self) * scales[0];
}

}  // namespace ludus::trace
