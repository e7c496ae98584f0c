#include "libtrace/analysis/call_paths.hpp"

namespace ludus::trace {

std::uint32_t CallPaths::Intern(const Path& path) {
  const auto [node, added] = paths_.Intern(path);
  if (added) self_.push_back(0);
  return node;
}

std::uint32_t CallPaths::AddChild(const Path& path) {
  if (size() < most_) return Intern(path);
  return paths_[path.parent].step == Step::kRest ? path.parent : Intern({path.parent, Step::kRest});
}

std::uint32_t CallPaths::OfStack(std::uint32_t parent, StackId stack) {
  if (stack == StackId::kNone) return Child({parent, Step::kFrame, frames_.Intern({}).index});
  const auto key = [&](StackId of) { return std::uint64_t{parent} << 32U | Index(of); };
  std::uint32_t node = parent;
  std::vector<StackId> unseen;
  for (; stack != StackId::kNone; stack = trace_.Frame(stack).caller) {
    if (const std::uint32_t* known = by_stack_.Find(key(stack))) {
      node = *known;
      break;
    }
    unseen.push_back(stack);
  }
  for (; !unseen.empty(); unseen.pop_back()) {
    const StackFrame& frame = trace_.Frame(unseen.back());
    const StackFrame place{.function = frame.function, .module = frame.module, .file = frame.file, .line = frame.line};
    node = Child({node, Step::kFrame, frames_.Intern(place).index});
    by_stack_[key(unseen.back())] = node;
  }
  return node;
}

CallTree::Call CallPaths::CallOf(const Path& path) const {
  const auto text = [&](StringId id, std::string_view if_empty = {}) {
    return std::string(id == StringId::kEmpty ? if_empty : trace_.strings[id]);
  };
  switch (path.step) {
    case Step::kSpan: return {text(StringId{path.id}, kNoName)};
    case Step::kThread: return {trace_.TrackName(TrackId{path.id})};
    case Step::kFrame: {
      const StackFrame& frame = frames_[path.id];
      return {text(frame.function, kUnknown), text(frame.module), text(frame.file), frame.line};
    }
    case Step::kRest: return {std::string(kOther)};
    case Step::kRoot: break;
  }
  return {};
}

CallTree CallPaths::Tree(CallTree::Unit unit) const {
  CallTree tree{unit};
  tree.nodes.reserve(size());
  DenseIndex<Path> calls;
  calls.Intern({});
  for (std::uint32_t node = 1; node < size(); ++node) {
    const Path& path = paths_[node];
    const auto [call, added] = calls.Intern({CallTree::kRoot, path.step, path.id});
    if (added) tree.calls.push_back(CallOf(path));
    tree.nodes.push_back({path.parent, call, self_[node]});
  }
  tree.SumUp();
  return tree;
}

}  // namespace ludus::trace
