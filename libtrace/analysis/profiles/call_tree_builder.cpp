#include "libtrace/analysis/profiles/call_tree_builder.hpp"

namespace ludus::trace {

CallTreeBuilder::CallTreeBuilder(const Trace& trace, CallTreeOptions options)
    : options_(options),
      spans_(trace, options.in_pieces ? SIZE_MAX : options.most_paths, options.deepest),
      samples_(trace, options.in_pieces ? SIZE_MAX : options.most_paths, options.deepest),
      nester_(trace, *this) {}

std::uint32_t CallTreeBuilder::Top(CallPaths& paths, const Event& event) const {
  return options_.by_thread ? paths.OfThread(event.track) : CallTree::kRoot;
}

inline CallTreeBuilder::State CallTreeBuilder::Open(const Event& span, const State* parent, std::uint32_t /*lane*/) {
  return spans_.OfSpan(parent != nullptr ? *parent : Top(spans_, span), span.name);
}

void CallTreeBuilder::Write(const Batch& batch) {
  for (const Event& event : batch.events) {
    if (event.kind == Kind::kSpan) {
      nester_.Add(event);
    } else if (event.kind == Kind::kSample) {
      samples_.AddSelf(samples_.OfStack(Top(samples_, event), event.Stack()), 1);
      has_samples_ = true;
    }
  }
  if (options_.in_pieces) SetFullTreesAside();
}

void CallTreeBuilder::SetFullTreesAside() {
  if (samples_.size() > options_.most_paths) samples_.SetAside({});
  if (spans_.size() <= std::max(options_.most_paths, 2 * paths_kept_)) return;
  std::vector<State*> open;
  nester_.ForEachOpen([&](State& node) { open.push_back(&node); });
  spans_.SetAside(open);
  paths_kept_ = spans_.size();
}

void CallTreeBuilder::ForEachPiece(const std::function<void(const CallTree&)>& visit) const {
  if (has_samples_) return samples_.ForEachTree(CallTree::Unit::kSamples, visit);
  spans_.ForEachTree(CallTree::Unit::kNanoseconds, visit);
}

}  // namespace ludus::trace
