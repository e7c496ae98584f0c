#include "libtrace/analysis/profiles/call_tree_builder.hpp"

namespace ludus::trace {

CallTreeBuilder::CallTreeBuilder(const Trace& trace, CallTreeOptions options)
    : trace_(trace),
      options_(options),
      spans_(trace, options.in_pieces ? SIZE_MAX : options.most_paths, options.deepest) {}

std::uint32_t CallTreeBuilder::Top(CallPaths& paths, const Event& event) const {
  return options_.by_thread ? paths.OfThread(event.track) : CallTree::kRoot;
}

void CallTreeBuilder::AddSample(const Event& sample, const Batch& batch) {
  const std::size_t most_paths = options_.in_pieces ? SIZE_MAX : options_.most_paths;
  ForEachWeight(batch.TextOf(sample), [&](const Measure& weight) {
    CallPaths& paths = samples_.try_emplace(weight.id, trace_, most_paths, options_.deepest).first->second;
    paths.AddSelf(paths.OfStack(Top(paths, sample), sample.Stack()), weight.value);
    ++sample_counts_[weight.id];
  });
}

void CallTreeBuilder::SetFullTreesAside(const std::function<std::vector<std::uint32_t*>()>& open_nodes) {
  if (!options_.in_pieces) return;
  for (auto& [type, paths] : samples_) {
    if (paths.size() > options_.most_paths / samples_.size()) paths.SetAside({});
  }
  if (spans_.size() <= std::max(options_.most_paths, 2 * paths_kept_)) return;
  spans_.SetAside(open_nodes());
  paths_kept_ = spans_.size();
}

CallTree CallTreeBuilder::OfSamples() const {
  if (samples_.empty()) return {CallTree::Unit::kSamples};
  const auto& [type, paths] = *samples_.begin();
  CallTree tree = paths.Tree(CallTree::Unit::kSamples);
  tree.weighting = {trace_.measures[type].name, trace_.measures[type].unit};
  return tree;
}

}  // namespace ludus::trace
