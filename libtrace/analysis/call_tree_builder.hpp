#pragma once

#include <cstdint>

#include "libtrace/analysis/call_paths.hpp"
#include "libtrace/model/stream.hpp"
#include "libtrace/order/nester.hpp"

namespace ludus::trace {

struct CallTreeOptions {
  // The root's children are then the threads and async tracks, each with its own paths.
  bool by_thread = false;
  // Bounds memory, at about 100 bytes a path. The weight of later paths goes to nodes called CallPaths::kOther.
  std::size_t most_paths = 200'000;
};

// Folds an ordered trace into call trees, in one pass.
class CallTreeBuilder final : public Sink {
 public:
  explicit CallTreeBuilder(const Trace& trace, CallTreeOptions options = {});

  void Write(const Batch& batch) override;
  void EndRun(std::uint32_t /*run*/) override { nester_.Flush(); }

  // From stack samples where there are any, else from spans by self time.
  [[nodiscard]] CallTree Result() const { return samples_.size() > 1 ? OfSamples() : OfSpans(); }
  [[nodiscard]] CallTree OfSamples() const { return samples_.Tree(CallTree::Unit::kSamples); }
  [[nodiscard]] CallTree OfSpans() const { return spans_.Tree(CallTree::Unit::kNanoseconds); }

 private:
  friend class Nester<CallTreeBuilder>;
  using State = std::uint32_t;  // The span's node.

  State Open(const Event& span, const State* parent, std::uint32_t lane);
  void Close(State node, std::int64_t self_ns) { spans_.AddSelf(node, self_ns); }
  std::uint32_t Top(CallPaths& paths, const Event& event) const;

  CallTreeOptions options_;
  CallPaths spans_;
  CallPaths samples_;
  Nester<CallTreeBuilder> nester_;
};

}  // namespace ludus::trace
