#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "libtrace/analysis/profiles/call_paths.hpp"

namespace ludus::trace {

struct CallTreeOptions {
  // The root's children are then the threads and async tracks, each with its own paths.
  bool by_thread = false;
  // Bounds memory, at about 100 bytes a path. The weight of later paths goes to nodes called CallPaths::kOther.
  std::size_t most_paths = 200'000;
  // Later paths then begin another tree instead, so that nothing is lost; only CallPaths::ForEachTree gives them all.
  bool in_pieces = false;
  std::uint32_t deepest = UINT32_MAX;  // As for CallPaths.
};

// The part of a fold that builds call trees: one of spans, and one for each type of stack sample.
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
  [[nodiscard]] CallTree Result() const { return samples_.empty() ? OfSpans() : OfSamples(); }
  // Of the first sample type.
  [[nodiscard]] CallTree OfSamples() const;
  [[nodiscard]] CallTree OfSpans() const { return spans_.Tree(CallTree::Unit::kNanoseconds); }
  // Each sample type that was met, with its number of samples.
  [[nodiscard]] const std::map<MeasureId, std::uint64_t>& sample_counts() const { return sample_counts_; }
  // The paths of the samples of one of those types; for kNone, those of the spans.
  [[nodiscard]] const CallPaths& PathsOf(MeasureId type) const {
    return type == MeasureId::kNone ? spans_ : samples_.at(type);
  }

 private:
  std::uint32_t Top(CallPaths& paths, const Event& event) const;

  const Trace& trace_;
  CallTreeOptions options_;
  CallPaths spans_;
  std::map<MeasureId, CallPaths> samples_;
  std::map<MeasureId, std::uint64_t> sample_counts_;
  std::size_t paths_kept_ = 0;  // For the spans that were open when a tree was last set aside.
};

}  // namespace ludus::trace
