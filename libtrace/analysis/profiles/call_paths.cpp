#include "libtrace/analysis/profiles/call_paths.hpp"

#include <utility>

namespace ludus::trace {

std::uint32_t CallPaths::Intern(const Path& path) {
  const std::uint32_t node = paths_.Intern(path);
  GrowTo(self_, node);
  return node;
}

std::uint32_t CallPaths::AddChild(Path path) {
  if (paths_.Length(path.parent) == deepest_) {
    path.parent = paths_[path.parent].parent;
    ++too_deep_count_;
  }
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

CallTree CallPaths::TreeOf(const std::vector<Path>& paths, const std::vector<Int128>& self, CallTree::Unit unit) const {
  CallTree tree{unit};
  tree.nodes.reserve(paths.size());
  DenseIndex<Path> calls;
  calls.Intern({});
  for (std::uint32_t node = 1; node < paths.size(); ++node) {
    const Path& path = paths[node];
    const auto [call, added] = calls.Intern({CallTree::kRoot, path.step, path.id});
    if (added) tree.calls.push_back(CallOf(path));
    tree.nodes.push_back({path.parent, call, self[node]});
  }
  tree.SumUp();
  return tree;
}

void CallPaths::SetAside(const std::vector<std::uint32_t*>& in_use) {
  const std::vector<Path> old = paths_.paths();
  aside_.Append({reinterpret_cast<const char*>(old.data()), old.size() * sizeof(Path)});
  aside_.Append({reinterpret_cast<const char*>(self_.data()), self_.size() * sizeof(Int128)});
  sizes_aside_.push_back(size());
  paths_ = {};
  self_.clear();
  by_stack_.Clear();
  Intern({});

  std::vector<bool> needed(old.size());
  for (const std::uint32_t* node : in_use) needed[*node] = true;
  for (std::size_t node = old.size() - 1; node > CallTree::kRoot; --node) {
    if (needed[node]) needed[old[node].parent] = true;
  }
  std::vector<std::uint32_t> renumbered(old.size());
  for (std::size_t node = 1; node < old.size(); ++node) {
    if (needed[node]) renumbered[node] = Intern({renumbered[old[node].parent], old[node].step, old[node].id});
  }
  for (std::uint32_t* node : in_use) *node = renumbered[*node];
}

void CallPaths::ForEachTree(CallTree::Unit unit, const std::function<void(const CallTree&)>& visit) const {
  std::uint64_t offset = 0;
  const auto read = [&](auto& items) {
    const std::size_t bytes = items.size() * sizeof items[0];
    aside_.ReadAt(std::exchange(offset, offset + bytes), reinterpret_cast<char*>(items.data()), bytes);
  };
  for (const std::uint32_t count : sizes_aside_) {
    std::vector<Path> paths(count);
    std::vector<Int128> self(count);
    read(paths);
    read(self);
    visit(TreeOf(paths, self, unit));
  }
  visit(Tree(unit));
}

}  // namespace ludus::trace
