#pragma once

#include <functional>
#include <string>

#include "libtrace/analysis/profiles/call_tree.hpp"
#include "libtrace/report/html_page.hpp"

namespace ludus::trace {

// The heaviest paths of the tree, with a note if that is not all.
PageSection FlameSection(std::string title, const CallTree& tree);

// Two trees with the same paths.
struct FlameSides {
  const CallTree& base;
  const CallTree& head;
  // A weight times its side's scale is what the chart shows.
  double base_scale = 1;
  double head_scale = 1;
  // Adds the fields of a node that the gate has judged.
  std::function<void(JsonWriter& json, std::uint32_t node)> write_judgement{};
};

// Each path is drawn with the larger of its two weights, so that a path that only the base has still shows.
PageSection DifferentialFlameSection(Section section, const FlameSides& sides);

}  // namespace ludus::trace
