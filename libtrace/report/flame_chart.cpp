#include "libtrace/report/flame_chart.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "libtrace/base/dense_index.hpp"
#include "libtrace/base/units.hpp"

namespace ludus::trace {
namespace {

constexpr std::size_t kMostBoxes = 12'000;
constexpr std::uint32_t kMostLevels = 200;

using WriteBox = std::function<void(JsonWriter& json, std::uint32_t node)>;

// The indexes of the visits that may be drawn, heaviest first. The sort is stable, so a parent precedes its children.
std::vector<std::uint32_t> HeaviestFirst(const CallTree& tree, const std::vector<CallVisit>& visits) {
  std::vector<std::uint32_t> places;
  for (std::uint32_t place = 0; place < visits.size(); ++place) {
    if (visits[place].depth < kMostLevels && tree.nodes[visits[place].node].total > 0) places.push_back(place);
  }
  std::stable_sort(places.begin(), places.end(), [&](std::uint32_t first, std::uint32_t second) {
    return tree.nodes[visits[first].node].total > tree.nodes[visits[second].node].total;
  });
  return places;
}

// A count is named by what it counts.
std::string UnitOfBoxes(const CallTree& tree) {
  if (tree.unit == CallTree::Unit::kNanoseconds) return "ns";
  if (tree.weighting.IsLike({})) return "samples";
  if (tree.weighting.unit == "bytes") return "B";
  return tree.weighting.unit == "count" ? tree.weighting.type : tree.weighting.unit;
}

PageSection Flame(Section section, const CallTree& tree, const WriteBox& write_more) {
  const std::vector<CallVisit> visits = DepthFirst(tree);
  const std::vector<std::uint32_t> ranked = HeaviestFirst(tree, visits);
  std::size_t drawn = 0;
  Chart chart =
      FitChart("flame", kFlameBytes, std::min(ranked.size(), kMostBoxes), [&](JsonWriter& json, std::size_t boxes) {
        drawn = boxes;
        std::vector<std::uint32_t> places(ranked.begin(), ranked.begin() + static_cast<std::ptrdiff_t>(boxes));
        std::sort(places.begin(), places.end());
        DenseIndex<std::uint64_t> calls;
        const auto write_box = [&](std::uint32_t index, std::uint32_t level) {
          const CallTree::Node& node = tree.nodes[index];
          json.Open('[').Value(level).Value(calls.Intern(node.call).index).Value(node.total).Value(node.self);
          if (write_more) write_more(json, index);
          json.Close(']');
        };
        json.Field("unit", UnitOfBoxes(tree)).Key("boxes").Open('[');
        write_box(CallTree::kRoot, 0);
        for (const std::uint32_t place : places) write_box(visits[place].node, visits[place].depth + 1);
        json.Close(']').Key("names").Open('[');
        for (const std::uint64_t call : calls.keys()) json.Value(ForChart(tree.calls[call].name));
        json.Close(']');
      });
  const auto paths = static_cast<std::size_t>(std::count_if(
      visits.begin(), visits.end(), [&](const CallVisit& visit) { return tree.nodes[visit.node].total > 0; }));
  if (drawn < paths) {
    section.notes.push_back(
        fmt::format("To keep this file small, it has the heaviest {} of {}{}. Hatched boxes stand for the rest, which "
                    "a search does not see.",
                    FormatCount(drawn), Plural(paths, "call path"),
                    ranked.size() < paths ? fmt::format(", down to level {}", kMostLevels) : ""));
  }
  return {std::move(section), std::move(chart)};
}

}  // namespace

PageSection FlameSection(std::string title, const CallTree& tree) { return Flame({std::move(title)}, tree, {}); }

PageSection DifferentialFlameSection(Section section, const FlameSides& sides) {
  CallTree widths = sides.base;
  const double finer = std::min(sides.base_scale, sides.head_scale);
  for (std::size_t node = 0; node < widths.nodes.size(); ++node) {
    const double base = static_cast<double>(sides.base.nodes[node].self) * sides.base_scale;
    const double head = static_cast<double>(sides.head.nodes[node].self) * sides.head_scale;
    widths.nodes[node].self = static_cast<Int128>(std::round(std::max(base, head) / finer));
  }
  widths.SumUp();
  return Flame(std::move(section), widths, [&](JsonWriter& json, std::uint32_t node) {
    const auto write_side = [&](const CallTree& tree, double scale) {
      WriteRounded(json, static_cast<double>(tree.nodes[node].total) * scale);
      WriteRounded(json, static_cast<double>(tree.nodes[node].self) * scale);
    };
    write_side(sides.base, sides.base_scale);
    write_side(sides.head, sides.head_scale);
    if (sides.write_judgement) json.Object([&] { sides.write_judgement(json, node); });
  });
}

}  // namespace ludus::trace
