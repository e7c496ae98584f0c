#include "converters/cpuprofile/nodes.hpp"

#include <map>

#include <fmt/format.h>

#include "libtrace/base/limits.hpp"

namespace ludus::trace::cpuprofile {
namespace {

std::uint32_t FromOne(JsonView number, std::int64_t first) {
  const std::int64_t value = number.Integer().value_or(-1);
  return value >= first && value < UINT32_MAX ? static_cast<std::uint32_t>(value + 1 - first) : 0;
}

std::string_view LastParts(std::string_view url, int count) {
  std::size_t start = url.size();
  for (; count > 0 && start != std::string_view::npos; --count)
    start = start > 0 ? url.find_last_of("/\\", start - 1) : std::string_view::npos;
  const std::string_view parts = url.substr(start + 1);
  return parts.empty() ? url : parts;
}

}  // namespace

std::uint32_t Nodes::IndexOf(std::int64_t id) {
  const std::uint32_t index = ids_.Intern(id).index;
  kStackLimit.Check(ids_.size());
  GrowTo(nodes_, index);
  return index;
}

void Nodes::Describe(Node& node, JsonView call, std::int64_t first_line) {
  const std::string name = call["functionName"].String();
  Place place{trace_.strings.Intern(call["url"].String()),
              {},
              FromOne(call["lineNumber"], first_line),
              FromOne(call["columnNumber"], first_line)};
  if (place.url == StringId::kEmpty && name.empty())
    place.script = trace_.strings.Intern(call["scriptId"].Label().value_or(""));
  node.name = trace_.strings.Intern(name == "(anonymous function)" || name == "(anonymous)" ? "" : name);
  node.place = places_.Intern(place).index;
  node.described = true;
  if (name == "(root)") node.stack = StackId::kNone;
}

void Nodes::Add(JsonView node, std::uint64_t offset) {
  std::vector<std::pair<JsonView, std::uint32_t>> pending{{node, kNoNode}};
  while (!pending.empty()) {
    const auto [entry, outer] = pending.back();
    pending.pop_back();
    const std::optional<std::int64_t> id = entry["id"].Integer();
    const std::uint32_t index = id ? IndexOf(*id) : kNoNode;
    if (!id || nodes_[index].described) {
      trace_.defects.Add(Defect::kBadRecord, offset, "a node with no id of its own");
      continue;
    }
    // The older layout has the function in the node itself, and counts lines from 1.
    const JsonView call = entry["callFrame"];
    Describe(nodes_[index], call.Exists() ? call : entry, call.Exists() ? 0 : 1);
    nodes_[index].hits = entry["hitCount"].Integer().value_or(0);
    const std::optional<std::int64_t> parent_id = entry["parent"].Integer();
    if (const std::uint32_t parent = parent_id ? IndexOf(*parent_id) : outer; parent != kNoNode)
      nodes_[index].parent = parent;
    for (const JsonView child : entry["children"].Elements()) {
      if (child.IsObject()) pending.emplace_back(child, index);
      if (const std::optional<std::int64_t> child_id = child.Integer()) nodes_[IndexOf(*child_id)].parent = index;
    }
  }
}

// Details from 0 to 3 say ever more of the place.
std::string Nodes::Spelling(const Place& place, std::size_t detail) const {
  const std::string_view url = trace_.strings[place.url];
  if (url.empty() && detail == 0) return "(anonymous)";
  const std::string file = url.empty() ? fmt::format("script {}", trace_.strings[place.script])
                                       : std::string(detail == 3 ? url : LastParts(url, detail == 2 ? 2 : 1));
  return detail == 0 ? fmt::format("(anonymous) {}:{}", file, place.line)
                     : fmt::format("(anonymous) {}:{}:{}", file, place.line, place.column);
}

// A name says no more than it takes to tell it from the others, so that it is the same in a build in another folder.
void Nodes::NameAnonymousFunctions() {
  constexpr std::size_t kMostDetail = 3;
  const auto is_anonymous = [](const Node& node) { return node.described && node.name == StringId::kEmpty; };
  std::map<std::uint32_t, StringId> names;  // By place.
  for (const Node& node : nodes_) {
    if (is_anonymous(node)) names.try_emplace(node.place);
  }
  for (std::size_t detail = 0; detail <= kMostDetail; ++detail) {
    DenseMap<std::uint64_t, std::uint32_t> uses;
    for (const auto& [place, name] : names) {
      if (name == StringId::kEmpty) ++uses[HashText(Spelling(places_[place], detail))];
    }
    for (auto& [place, name] : names) {
      if (name != StringId::kEmpty) continue;
      const std::string text = Spelling(places_[place], detail);
      if (detail == kMostDetail || uses[HashText(text)] == 1) name = trace_.strings.Intern(text);
    }
  }
  for (Node& node : nodes_) {
    if (is_anonymous(node)) node.name = names[node.place];
  }
}

StackFrame Nodes::FrameOf(const Node& node, StackId caller) {
  if (!node.described) return {.caller = caller};
  const Place& place = places_[node.place];
  return {.caller = caller,
          .function = node.name,
          .module = trace_.strings.Intern(LastParts(trace_.strings[place.url], 1)),
          .file = place.url,
          .line = place.url == StringId::kEmpty ? 0 : place.line};
}

std::optional<StackId> Nodes::StackOf(std::int64_t id) {
  std::uint32_t index = ids_.Find(id);
  if (index == DenseIndex<std::int64_t>::kAbsent || !nodes_[index].described) return std::nullopt;
  std::vector<Node*> unknown;
  for (; index != kNoNode && !nodes_[index].stack; index = nodes_[index].parent) {
    nodes_[index].stack = StackId::kNone;  // So a node that is its own ancestor becomes a root.
    unknown.push_back(&nodes_[index]);
  }
  StackId stack = index != kNoNode ? nodes_[index].stack.value_or(StackId::kNone) : StackId::kNone;
  for (; !unknown.empty(); unknown.pop_back())
    unknown.back()->stack = stack = trace_.InternStack(FrameOf(*unknown.back(), stack));
  return stack;
}

}  // namespace ludus::trace::cpuprofile
