#pragma once

#include <cstdint>

#include "libtrace/analysis/profiles/call_paths.hpp"
#include "libtrace/model/stream.hpp"
#include "libtrace/order/nester.hpp"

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

// Folds an ordered trace into call trees, in one pass.
class CallTreeBuilder final : public Sink {
 public:
  explicit CallTreeBuilder(const Trace& trace, CallTreeOptions options = {});

  void Write(const Batch& batch) override;
  void EndRun(std::uint32_t /*run*/) override { nester_.Flush(); }

  // From stack samples where there are any, else from spans by self time.
  [[nodiscard]] CallTree Result() const { return has_samples_ ? OfSamples() : OfSpans(); }
  [[nodiscard]] CallTree OfSamples() const { return samples_.Tree(CallTree::Unit::kSamples); }
  [[nodiscard]] CallTree OfSpans() const { return spans_.Tree(CallTree::Unit::kNanoseconds); }
  // What Result would be, as one or more trees that add up to it.
  void ForEachPiece(const std::function<void(const CallTree&)>& visit) const;
  [[nodiscard]] std::uint64_t TooDeepCount() const { return (has_samples_ ? samples_ : spans_).too_deep_count(); }

 private:
  friend class Nester<CallTreeBuilder>;
  using State = std::uint32_t;  // The span's node.

  State Open(const Event& span, const State* parent, std::uint32_t lane);
  void Close(State node, std::int64_t self_ns) { spans_.AddSelf(node, self_ns); }
  std::uint32_t Top(CallPaths& paths, const Event& event) const;
  void SetFullTreesAside();

  CallTreeOptions options_;
  CallPaths spans_;
  CallPaths samples_;
  Nester<CallTreeBuilder> nester_;
  bool has_samples_ = false;
  std::size_t paths_kept_ = 0;  // For the spans that were open when a tree was last set aside.
};

}  // namespace ludus::trace
