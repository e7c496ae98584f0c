#include "libtrace/gate/functions.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "libtrace/analysis/profiles/call_paths.hpp"
#include "libtrace/analysis/profiles/system_code.hpp"
#include "libtrace/gate/metric_table.hpp"
#include "libtrace/model/stack_names.hpp"

namespace ludus::trace {
namespace {

constexpr std::size_t kPathsKept = 50'000;
constexpr std::size_t kMostCallers = 8;
constexpr std::array<std::string_view, 7> kRuntimeNames{"[", "std::", "core::", "alloc::", "__", "runtime.", "_start"};

CallTree WithoutLightPaths(CallTree tree) {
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

// V8 also samples a thread that has nothing to do. Those samples are no cost: a faster program has more of them.
CallTree WithoutIdleness(CallTree tree) {
  for (CallTree::Node& node : tree.nodes) {
    if (tree.calls[node.call].name == "(idle)") node.self = 0;
  }
  tree.SumUp();
  return tree;
}

std::string SettingOf(const RunMetrics& metrics, const std::string& key) {
  const auto setting = metrics.run.settings.find(key);
  return setting != metrics.run.settings.end() ? setting->second : "";
}

bool IsOfScript(const CallTree::Call& call) { return call.module == "[jit]"; }

// If the program has functions that were compiled at run time, its native code is the runtime's.
bool IsOwn(const CallTree::Call& call, bool has_script) {
  if (has_script) return IsOfScript(call);
  return !call.module.starts_with('[') && call.module.find(".so") == std::string::npos &&
         std::ranges::none_of(kRuntimeNames, [&](std::string_view prefix) { return call.name.starts_with(prefix); }) &&
         !IsSystemFile(call.file);
}

template <class Key>
std::pair<Key, double> LargestOf(const std::map<Key, double>& gains) {
  return *std::ranges::max_element(gains, {}, [](const auto& entry) { return entry.second; });
}

// Goes outwards from the function's paths, for as long as one caller has most of the gain.
std::vector<std::string> CallersOf(const Division& functions, std::uint32_t part, double gained) {
  const CallTree& paths = functions.trees[0];
  std::map<std::uint32_t, double> walks;
  for (std::uint32_t path = 1; path < paths.nodes.size(); ++path) {
    if (functions.part_of[path] == part) walks[paths.nodes[path].parent] += functions.Gain(path);
  }
  std::vector<std::string> callers;
  while (callers.size() < kMostCallers && !walks.empty()) {
    std::map<std::uint32_t, double> by_caller;
    for (const auto& [path, gain] : walks) by_caller[paths.nodes[path].call] += gain;
    const auto [caller, most] = LargestOf(by_caller);
    if (caller == 0 || most < gained / 2) break;
    callers.push_back(paths.calls[caller].name);
    for (const auto& [path, gain] : std::exchange(walks, {})) {
      if (paths.nodes[path].call == caller) walks[paths.nodes[path].parent] += gain;
    }
  }
  return callers;
}

}  // namespace

CallTree WithoutHeaderCode(const CallTree& tree) {
  CallTree kept{.unit = tree.unit, .calls = tree.calls, .weighting = tree.weighting};
  std::vector<std::uint32_t> places(tree.nodes.size());
  kept.nodes[CallTree::kRoot].self = tree.nodes[CallTree::kRoot].self;
  for (std::uint32_t index = 1; index < tree.nodes.size(); ++index) {
    const CallTree::Node& node = tree.nodes[index];
    const CallTree::Call& call = tree.CallOf(index);
    const bool is_header_code =
        IsSystemFile(call.file) && (call.file.find("/include/") != std::string::npos || call.file.ends_with(".rs"));
    places[index] = places[node.parent];
    if (!is_header_code || places[index] == CallTree::kRoot || kept.CallOf(places[index]).module != call.module) {
      kept.nodes.push_back({places[index], node.call});
      places[index] = static_cast<std::uint32_t>(kept.nodes.size() - 1);
    }
    kept.nodes[places[index]].self += node.self;
  }
  kept.SumUp();
  return kept;
}

CallTree CallsToKeep(const CallTree& all_samples) {
  const CallTree samples = WithoutIdleness(WithoutHeaderCode(all_samples));
  CallTree tree = MergeByName({&samples});
  if (tree.nodes.size() > kPathsKept) tree = WithoutLightPaths(std::move(tree));
  std::vector<Int128> of_line(samples.calls.size());
  for (const CallTree::Node& node : samples.nodes) of_line[node.call] += node.self;
  std::map<std::string_view, std::size_t> heaviest;
  for (std::size_t line = 1; line < of_line.size(); ++line) {
    std::size_t& known = heaviest.try_emplace(samples.calls[line].name, line).first->second;
    if (of_line[line] > of_line[known]) known = line;
  }
  for (CallTree::Call& call : tree.calls) {
    if (const auto known = heaviest.find(call.name); known != heaviest.end()) call = samples.calls[known->second];
  }
  return tree;
}

bool HasSamples(const Capture& capture) {
  return std::ranges::any_of(capture, [](const RunMetrics& metrics) { return metrics.calls.Total() > 0; });
}

bool SampledAlike(const Capture& base, const Capture& head) {
  const RunMetrics* first = nullptr;
  for (const Capture* side : {&base, &head}) {
    for (const RunMetrics& metrics : *side) {
      if (metrics.calls.Total() == 0) continue;
      if (first == nullptr) first = &metrics;
      if (!first->calls.weighting.IsLike(metrics.calls.weighting)) return false;
      for (const char* key : {kStackFrequencySetting, "stacks", "stacks_inline"}) {
        if (SettingOf(*first, key) != SettingOf(metrics, key)) return false;
      }
    }
  }
  return true;
}

SampleUnit UnitOfSamples(const RunMetrics& metrics) {
  const double frequency = ParseNumber(SettingOf(metrics, kStackFrequencySetting)).value_or(Number{}).Approximate();
  const Weighting& weighting = metrics.calls.weighting;
  if (weighting.IsLike({}) && frequency > 0) return {"ns", 1e9 / frequency};
  return {weighting.unit, 1};
}

std::optional<CallTree::Call> NearestOwnFunction(const Division& functions, std::uint32_t part) {
  const CallTree& paths = functions.trees[0];
  const bool has_script = std::ranges::any_of(paths.calls, IsOfScript);
  std::vector<std::uint32_t> nearest(paths.nodes.size());
  std::map<std::uint32_t, double> gains{{0, 0}};
  for (std::uint32_t path = 1; path < paths.nodes.size(); ++path) {
    nearest[path] = IsOwn(paths.CallOf(path), has_script) ? paths.nodes[path].call : nearest[paths.nodes[path].parent];
    if (part == Metric::kNone || functions.part_of[path] == part) gains[nearest[path]] += functions.Gain(path);
  }
  const std::uint32_t call = LargestOf(gains).first;
  return call != 0 ? std::optional(paths.calls[call]) : std::nullopt;
}

std::vector<FunctionGain> FunctionGains(const MetricTable& table) {
  const Division& functions = table.functions;
  std::map<std::uint32_t, FunctionGain> by_part;
  for (std::uint32_t path = 1; path < functions.part_of.size(); ++path) {
    const Metric* host = table.Of(functions.host_of[path], MetricKind::kFunction);
    if (host == nullptr || host->judgement.after - host->judgement.before <= host->policy.material) continue;
    if (host->judgement.low.value_or(1) <= 0) continue;
    FunctionGain& gain =
        by_part.try_emplace(functions.part_of[path], FunctionGain{functions.trees[0].CallOf(path)}).first->second;
    gain.base_weight += static_cast<double>(functions.trees[0].nodes[path].self) * functions.scales[0];
    gain.head_weight += static_cast<double>(functions.trees[1].nodes[path].self) * functions.scales[1];
  }
  const double least = MinEffect{}.share * static_cast<double>(functions.trees[0].Total()) * functions.scales[0];
  std::vector<FunctionGain> gains;
  for (auto& [part, gain] : by_part) {
    if (gain.Gained() <= least) continue;
    gain.callers = CallersOf(functions, part, gain.Gained());
    gains.push_back(std::move(gain));
  }
  std::ranges::stable_sort(gains, std::greater(), &FunctionGain::Gained);
  return gains;
}

}  // namespace ludus::trace
