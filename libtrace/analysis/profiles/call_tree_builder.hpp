#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "libtrace/analysis/profiles/call_paths.hpp"

namespace ludus::trace {

struct CallTreeOptions {
  // The root's children are then the threads and async tracks, each with its own paths.
  bool by_thread = false;
  // Bounds memory, at about 100 bytes a path. The weight of later paths goes to nodes called CallPaths::kOther.
  std::size_t most_paths = 200'000;
  // Later paths then begin another tree instead, so that nothing is lost; only ForEachPiece gives them all.
  bool in_pieces = false;
  std::uint32_t deepest = UINT32_MAX;  // As for CallPaths.
};

// The part of a fold that builds call trees: one of spans, and one of stack samples.
class CallTreeBuilder {
 public:
  explicit CallTreeBuilder(const Trace& trace, CallTreeOptions options = {});

  // For spans as the Nester opens and closes them. Open gives the span's node.
  std::uint32_t Open(const Event& span, const std::uint32_t* parent) {
    return spans_.OfSpan(parent != nullptr ? *parent : Top(spans_, span), span.name);
  }
  void Close(std::uint32_t node, std::int64_t self_ns) { spans_.AddSelf(node, self_ns); }
  void AddSample(const Event& sample, const Batch& batch);
  // With `in_pieces`, call this often. `open_nodes` gives the nodes of the open spans, which may get new numbers.
  void SetFullTreesAside(const std::function<std::vector<std::uint32_t*>()>& open_nodes);

  // From stack samples where there are any, else from spans by self time.
  [[nodiscard]] CallTree Result() const { return has_samples_ ? OfSamples() : OfSpans(); }
  [[nodiscard]] CallTree OfSamples() const { return samples_.Tree(CallTree::Unit::kSamples); }
  [[nodiscard]] CallTree OfSpans() const { return spans_.Tree(CallTree::Unit::kNanoseconds); }
  // What Result would be, as one or more trees that add up to it.
  void ForEachPiece(const std::function<void(const CallTree&)>& visit) const;
  [[nodiscard]] std::uint64_t TooDeepCount() const { return (has_samples_ ? samples_ : spans_).too_deep_count(); }

 private:
  std::uint32_t Top(CallPaths& paths, const Event& event) const;

  CallTreeOptions options_;
  CallPaths spans_;
  CallPaths samples_;
  bool has_samples_ = false;
  std::size_t paths_kept_ = 0;  // For the spans that were open when a tree was last set aside.
};

}  // namespace ludus::trace
