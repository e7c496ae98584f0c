#include "libtrace/gate/allocators.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "libtrace/analysis/profiles/system_code.hpp"
#include "libtrace/model/stack_names.hpp"

namespace ludus::trace {
namespace {

constexpr std::size_t kCallsInChain = 4;
constexpr std::size_t kMostAllocators = 4000;
constexpr double kDeviationsOfProof = 4;
// A gain of less than this share of the largest one is not worth naming.
constexpr double kLeastShareNamed = 0.02;

using Chain = std::vector<std::string>;

// An upper bound of the bytes that one sample stands for.
double IntervalOf(const RunMetrics& metrics) {
  const auto setting = metrics.run.settings.find(kHeapIntervalSetting);
  const std::optional<Number> fixed =
      setting != metrics.run.settings.end() ? ParseNumber(setting->second) : std::nullopt;
  if (fixed) return fixed->Approximate() - 1;
  double bytes = 0;
  for (const Allocator& allocator : metrics.allocators) bytes += static_cast<double>(allocator.bytes);
  return bytes / kLeastHeapSamples;
}

struct AllocationTally {
  FunctionGain gain;
  double variance = 0;
  std::map<Chain, double> gain_by_chain;
};

void AddChains(const CallTree& tree, std::int64_t Allocator::*counted, std::map<Chain, Allocator>& by_chain) {
  std::vector<std::uint32_t> owners(tree.nodes.size(), CallTree::kRoot);
  for (std::uint32_t node = 1; node < tree.nodes.size(); ++node) {
    const CallTree::Call& own = tree.CallOf(node);
    owners[node] = IsSystemCode(own.name, own.module, own.file) ? owners[tree.nodes[node].parent] : node;
    if (tree.nodes[node].self == 0) continue;
    const std::uint32_t owner = owners[node] != CallTree::kRoot ? owners[node] : node;
    Chain chain;
    for (std::uint32_t call = owner; call != CallTree::kRoot && chain.size() < kCallsInChain;
         call = tree.nodes[call].parent)
      chain.push_back(tree.CallOf(call).name);
    const CallTree::Call& call = tree.CallOf(owner);
    Allocator& known = by_chain.try_emplace(chain, Allocator{chain, call.module, call.file, call.line}).first->second;
    known.*counted = static_cast<std::int64_t>(std::min<Int128>(known.*counted + tree.nodes[node].self, INT64_MAX));
  }
}

}  // namespace

std::vector<Allocator> AllocatorsOf(const CallTree& allocated, const CallTree& at_peak) {
  std::map<Chain, Allocator> by_chain;
  AddChains(allocated, &Allocator::bytes, by_chain);
  AddChains(at_peak, &Allocator::peak_bytes, by_chain);
  std::vector<Allocator> allocators;
  allocators.reserve(by_chain.size());
  for (auto& [chain, allocator] : by_chain) allocators.push_back(std::move(allocator));
  std::ranges::stable_sort(allocators, std::greater(), &Allocator::bytes);
  allocators.resize(std::min(allocators.size(), kMostAllocators));
  return allocators;
}

std::vector<FunctionGain> AllocationGains(const Capture& base, const Capture& head, std::int64_t Allocator::*counted) {
  std::map<std::string, AllocationTally> tallies;
  for (const Capture* side : {&head, &base}) {
    const auto runs = static_cast<double>(side->size());
    for (const RunMetrics& metrics : *side) {
      if (metrics.allocators.empty()) return {};
      const double interval = IntervalOf(metrics);
      for (const Allocator& allocator : metrics.allocators) {
        const CallTree::Call function{allocator.calls[0], allocator.module, allocator.file, allocator.line};
        AllocationTally& tally = tallies.try_emplace(function.name, AllocationTally{{function}, 0, {}}).first->second;
        const double bytes = static_cast<double>(allocator.*counted) / runs;
        (side == &head ? tally.gain.head_weight : tally.gain.base_weight) += bytes;
        tally.gain_by_chain[allocator.calls] += side == &head ? bytes : -bytes;
        tally.variance += interval * bytes / runs;
      }
    }
  }
  std::vector<FunctionGain> gains;
  for (auto& [name, tally] : tallies) {
    if (tally.gain.Gained() <= kDeviationsOfProof * std::sqrt(tally.variance)) continue;
    const auto& [chain, most] =
        *std::ranges::max_element(tally.gain_by_chain, {}, [](const auto& entry) { return entry.second; });
    if (most >= tally.gain.Gained() / 2) tally.gain.callers.assign(chain.begin() + 1, chain.end());
    gains.push_back(std::move(tally.gain));
  }
  std::ranges::stable_sort(gains, std::greater(), &FunctionGain::Gained);
  const double least = gains.empty() ? 0 : kLeastShareNamed * gains.front().Gained();
  std::erase_if(gains, [&](const FunctionGain& gain) { return gain.Gained() < least; });
  return gains;
}

}  // namespace ludus::trace
