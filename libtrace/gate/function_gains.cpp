#include "libtrace/gate/function_gains.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "libtrace/analysis/profiles/call_paths.hpp"

namespace ludus::trace {
namespace {

constexpr std::size_t kPathsKept = 50'000;
constexpr double kStandardErrors = 3;
// Of all the base's samples, and of the largest gain.
constexpr double kLeastShare = 0.002;
constexpr double kLeastShareOfLargest = 0.05;
constexpr std::size_t kMostCallers = 8;

// The weight of one function's own samples in the runs of one side.
struct SampleCounts {
  double sum = 0;
  double sum_of_squares = 0;

  // The number of samples varies at least as Poisson's does, which is all that a single run can tell.
  [[nodiscard]] double VarianceOfMean(double runs, const Weighting& weighting) const {
    const double seen = runs > 1 ? (sum_of_squares - sum * sum / runs) / (runs - 1) : 0;
    return std::max(seen, weighting.typical * sum / runs) / runs;
  }
};

std::map<std::string_view, SampleCounts> CountsByFunction(const Capture& capture) {
  std::map<std::string_view, SampleCounts> counts;
  for (const RunMetrics& run : capture) {
    std::vector<double> samples(run.calls.calls.size());
    for (const CallTree::Node& node : run.calls.nodes) samples[node.call] += static_cast<double>(node.self);
    for (std::size_t call = 1; call < samples.size(); ++call) {
      SampleCounts& function = counts[run.calls.calls[call].name];
      function.sum += samples[call];
      function.sum_of_squares += samples[call] * samples[call];
    }
  }
  return counts;
}

// Goes outwards from the function's nodes, for as long as one caller has most of the gain.
void AddCallers(const CallTree& paths, const std::vector<double>& gained, FunctionGain& gain) {
  struct CallerToVisit {
    std::uint32_t node;
    double gained;
  };
  const auto named = std::find_if(paths.calls.begin(), paths.calls.end(),
                                  [&](const CallTree::Call& call) { return call.name == gain.name; });
  gain.module = named->module;
  std::vector<CallerToVisit> walks;
  for (std::uint32_t node = 1; node < paths.nodes.size(); ++node) {
    if (&paths.CallOf(node) == &*named) walks.push_back({node, gained[node]});
  }
  while (gain.callers.size() < kMostCallers && !walks.empty()) {
    std::map<std::uint32_t, double> by_caller;
    for (CallerToVisit& walk : walks) {
      walk.node = paths.nodes[walk.node].parent;
      by_caller[paths.nodes[walk.node].call] += walk.gained;
    }
    const auto most = *std::max_element(by_caller.begin(), by_caller.end(), [](const auto& first, const auto& second) {
      return first.second < second.second;
    });
    if (most.first == 0 || most.second < gain.Gained() / 2) return;
    gain.callers.push_back(paths.calls[most.first].name);
    std::erase_if(walks, [&](const CallerToVisit& walk) { return paths.nodes[walk.node].call != most.first; });
  }
}

}  // namespace

CallTree CallsToKeep(const CallTree& samples) {
  CallTree tree = MergeByName({&samples});
  if (tree.nodes.size() <= kPathsKept) return tree;
  std::vector<Int128> totals;
  for (const CallTree::Node& node : tree.nodes) totals.push_back(node.total);
  std::nth_element(totals.begin(), totals.begin() + kPathsKept, totals.end(), std::greater());
  constexpr std::uint32_t kRest = 1;
  CallTree kept{.unit = tree.unit, .calls = std::move(tree.calls), .weighting = tree.weighting};
  kept.nodes.push_back({CallTree::kRoot, static_cast<std::uint32_t>(kept.calls.size())});
  kept.calls.push_back({std::string(CallPaths::kOther)});
  std::vector<std::uint32_t> places(tree.nodes.size());
  for (std::size_t index = 1; index < tree.nodes.size(); ++index) {
    const CallTree::Node& node = tree.nodes[index];
    const bool heavy = node.total > totals[kPathsKept];
    places[index] = static_cast<std::uint32_t>(kept.nodes.size());
    if (heavy || node.self > 0) kept.nodes.push_back({heavy ? places[node.parent] : kRest, node.call, node.self});
  }
  kept.SumUp();
  return MergeByName({&kept});
}

CallTree CallsOf(const Capture& capture) {
  std::vector<const CallTree*> trees;
  for (const RunMetrics& run : capture) trees.push_back(&run.calls);
  return MergeByName(trees);
}

std::vector<FunctionGain> FunctionGains(const Capture& base, const Capture& head, double head_scale) {
  const auto base_runs = static_cast<double>(base.size());
  const auto head_runs = static_cast<double>(head.size());
  const auto [base_paths, head_paths] = AlignByName(CallsOf(base), CallsOf(head));
  std::map<std::string_view, SampleCounts> before = CountsByFunction(base);
  std::vector<FunctionGain> gains;
  for (const auto& [name, after] : CountsByFunction(head)) {
    const FunctionGain gain{std::string(name), {}, before[name].sum / base_runs, head_scale * after.sum / head_runs};
    const double error = std::sqrt(before[name].VarianceOfMean(base_runs, base_paths.weighting) +
                                   head_scale * head_scale * after.VarianceOfMean(head_runs, head_paths.weighting));
    if (gain.Gained() >
        std::max(kStandardErrors * error, kLeastShare * static_cast<double>(base_paths.Total()) / base_runs))
      gains.push_back(gain);
  }
  std::stable_sort(gains.begin(), gains.end(), [](const FunctionGain& first, const FunctionGain& second) {
    return first.Gained() > second.Gained();
  });
  while (!gains.empty() && gains.back().Gained() < kLeastShareOfLargest * gains.front().Gained()) gains.pop_back();

  std::vector<double> gained;
  for (std::size_t node = 0; node < head_paths.nodes.size(); ++node) {
    gained.push_back(head_scale * static_cast<double>(head_paths.nodes[node].self) / head_runs -
                     static_cast<double>(base_paths.nodes[node].self) / base_runs);
  }
  for (FunctionGain& gain : gains) AddCallers(head_paths, gained, gain);
  return gains;
}

}  // namespace ludus::trace
