#include "libtrace/analysis/call_tree_builder.hpp"

namespace ludus::trace {

CallTreeBuilder::CallTreeBuilder(const Trace& trace, CallTreeOptions options)
    : options_(options),
      spans_(trace, options.most_paths),
      samples_(trace, options.most_paths),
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
    }
  }
}

}  // namespace ludus::trace
