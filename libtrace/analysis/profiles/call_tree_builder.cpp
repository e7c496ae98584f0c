#include "libtrace/analysis/profiles/call_tree_builder.hpp"

namespace ludus::trace {

CallTreeBuilder::CallTreeBuilder(const Trace& trace, CallTreeOptions options)
    : options_(options),
      spans_(trace, options.in_pieces ? SIZE_MAX : options.most_paths, options.deepest),
      samples_(trace, options.in_pieces ? SIZE_MAX : options.most_paths, options.deepest) {}

std::uint32_t CallTreeBuilder::Top(CallPaths& paths, const Event& event) const {
  return options_.by_thread ? paths.OfThread(event.track) : CallTree::kRoot;
}

void CallTreeBuilder::AddSample(const Event& sample, const Batch& /*batch*/) {
  samples_.AddSelf(samples_.OfStack(Top(samples_, sample), sample.Stack()), 1);
  has_samples_ = true;
}

void CallTreeBuilder::SetFullTreesAside(const std::function<std::vector<std::uint32_t*>()>& open_nodes) {
  if (!options_.in_pieces) return;
  if (samples_.size() > options_.most_paths) samples_.SetAside({});
  if (spans_.size() <= std::max(options_.most_paths, 2 * paths_kept_)) return;
  spans_.SetAside(open_nodes());
  paths_kept_ = spans_.size();
}

void CallTreeBuilder::ForEachPiece(const std::function<void(const CallTree&)>& visit) const {
  if (has_samples_) return samples_.ForEachTree(CallTree::Unit::kSamples, visit);
  spans_.ForEachTree(CallTree::Unit::kNanoseconds, visit);
}

}  // namespace ludus::trace
