#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "libtrace/json/view.hpp"
#include "libtrace/model/trace.hpp"

namespace ludus::trace::cpuprofile {

// The call tree of a profile. Its nodes come in any order, and name their parents or their children.
class Nodes {
 public:
  explicit Nodes(Trace& trace) : trace_(trace) {}

  // Also adds the nodes that are nested in it, as in V8's older layout.
  void Add(JsonView node, std::uint64_t offset);
  // After the last Add.
  void NameAnonymousFunctions();
  // Nothing if there is no such node.
  std::optional<StackId> StackOf(std::int64_t id);

  [[nodiscard]] bool empty() const { return nodes_.empty(); }
  // Passes each node's id, and the number of samples that it says it has.
  template <class Visit>
  void ForEachHitCount(Visit visit) const {
    for (std::uint32_t index = 0; index < ids_.size(); ++index) {
      if (nodes_[index].hits > 0) visit(ids_[index], nodes_[index].hits);
    }
  }

 private:
  static constexpr std::uint32_t kNoNode = UINT32_MAX;

  // Where a function is defined. Lines and columns count from 1, and 0 is unknown.
  struct Place {
    StringId url{};
    StringId script{};  // Only for code that has no URL.
    std::uint32_t line = 0;
    std::uint32_t column = 0;

    bool operator==(const Place&) const = default;
  };
  struct Node {
    std::int64_t hits = 0;
    std::uint32_t parent = kNoNode;
    std::uint32_t place = 0;
    StringId name{};
    bool described = false;
    std::optional<StackId> stack{};
  };

  std::uint32_t IndexOf(std::int64_t id);
  void Describe(Node& node, JsonView call, std::int64_t first_line);
  [[nodiscard]] std::string Spelling(const Place& place, std::size_t detail) const;
  StackFrame FrameOf(const Node& node, StackId caller);

  Trace& trace_;
  DenseIndex<std::int64_t> ids_;
  std::vector<Node> nodes_;
  DenseIndex<Place> places_;
};

}  // namespace ludus::trace::cpuprofile
