#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "libtrace/gate/metric.hpp"

namespace ludus::trace {

// A span or a function: all the call paths that end in its name.
struct Part {
  std::string name{};
  std::array<bool, 2> in_side{};
  std::uint32_t heaviest_path = CallTree::kRoot;
  std::uint32_t path_of_most_gain = CallTree::kRoot;
  std::vector<std::uint32_t> metrics{};

  [[nodiscard]] bool Shared() const { return in_side[0] && in_side[1]; }
};

// The call paths of all runs, and the parts that they belong to.
//
// The cost of a part that only one side has also counts for its host: the nearest caller that both sides have. So a
// part that is renamed or newly marked changes nothing, and new work in a new part is still seen.
struct Division {
  // Paths of one name are one part, unless this gives them different keys.
  using KeyOfPath = std::function<std::string(const Division&, std::uint32_t path)>;

  Division() = default;
  // The first `base_runs` trees are the base's. Appends to `parts`, first of all one for the paths that have no host.
  Division(const std::vector<const CallTree*>& runs, std::size_t base_runs, const KeyOfPath& key_of,
           std::string strays_name, std::vector<Part>& parts);

  [[nodiscard]] std::string PathText(std::uint32_t path) const;
  // The weight that a path's own calls gained in a run, on average.
  [[nodiscard]] double Gain(std::uint32_t path) const;

  // Each side's weights, summed over its runs. A node is the same path in both.
  std::array<CallTree, 2> trees{};
  std::array<double, 2> scales{1, 1};                // From such a sum to one run of the base's length.
  std::vector<std::vector<std::uint32_t>> places{};  // For each run, the path of each of its nodes.
  std::vector<std::uint32_t> part_of{}, host_of{};   // By path. A part that both sides have is its own host.
};

}  // namespace ludus::trace
