#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "libtrace/analysis/path_table.hpp"
#include "libtrace/analysis/profiles/call_tree.hpp"
#include "libtrace/io/spill_file.hpp"
#include "libtrace/model/trace.hpp"

namespace ludus::trace {

// A CallTree while it grows: its calls are still indexes into the Trace.
class CallPaths {
 public:
  static constexpr std::string_view kUnknown = "[Unknown]";  // A sample with no stack, or a frame with no name.
  static constexpr std::string_view kOther = "[Other]";

  // Once there are `most` paths, whatever is new under a node goes to one child of it called kOther.
  // A call that would lie deeper than `deepest` stands beside its caller, so self weight by name stays true.
  explicit CallPaths(const Trace& trace, std::size_t most = SIZE_MAX, std::uint32_t deepest = UINT32_MAX)
      : trace_(trace), most_(most), deepest_(deepest) {
    Intern({});
  }

  // Each of these gives a node, adding it if need be.
  std::uint32_t OfSpan(std::uint32_t parent, StringId name) { return Child({parent, Step::kSpan, Index(name)}); }
  std::uint32_t OfThread(TrackId thread) { return Intern({CallTree::kRoot, Step::kThread, Index(thread)}); }
  std::uint32_t OfStack(std::uint32_t parent, StackId stack);

  void AddSelf(std::uint32_t node, Int128 weight) { self_[node] += weight; }

  [[nodiscard]] std::uint32_t size() const { return paths_.size(); }
  [[nodiscard]] std::uint64_t too_deep_count() const { return too_deep_count_; }
  [[nodiscard]] CallTree Tree(CallTree::Unit unit) const { return TreeOf(paths_.paths(), self_, unit); }

  // Moves the tree to a temporary file and begins another, in which the nodes that are in use get new numbers.
  void SetAside(const std::vector<std::uint32_t*>& in_use);
  // The trees that were set aside, and then the present one. Their sum is the whole.
  void ForEachTree(CallTree::Unit unit, const std::function<void(const CallTree&)>& visit) const;

 private:
  using Step = PathTable::Step;
  using Path = PathTable::Path;

  std::uint32_t Child(const Path& path) {
    const std::uint32_t node = paths_.Find(path);
    return node != PathTable::kNone ? node : AddChild(path);
  }
  std::uint32_t AddChild(Path path);
  std::uint32_t Intern(const Path& path);
  [[nodiscard]] CallTree::Call CallOf(const Path& path) const;
  [[nodiscard]] CallTree TreeOf(const std::vector<Path>& paths, const std::vector<Int128>& self,
                                CallTree::Unit unit) const;

  const Trace& trace_;
  std::size_t most_;
  std::uint32_t deepest_;
  std::uint64_t too_deep_count_ = 0;
  PathTable paths_;
  std::vector<Int128> self_;
  DenseIndex<StackFrame> frames_;                    // Without their callers.
  DenseMap<std::uint64_t, std::uint32_t> by_stack_;  // By the node that it stands on, and the stack.
  SpillFile aside_;
  std::vector<std::uint32_t> sizes_aside_;
};

}  // namespace ludus::trace
