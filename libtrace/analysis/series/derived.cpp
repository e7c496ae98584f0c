#include "libtrace/analysis/series/derived.hpp"

#include <array>

namespace ludus::trace {
namespace {

struct Ratio {
  std::string_view name;
  std::array<std::string_view, 2> numerator;  // An event and its other name.
  std::array<std::string_view, 2> denominator;
  bool is_share;
};

constexpr std::array<Ratio, 5> kRatios{{
    {"instructions per cycle", {"instructions"}, {"cycles", "cpu-cycles"}, false},
    {"clock rate in GHz", {"cycles", "cpu-cycles"}, {"task-clock", "cpu-clock"}, false},
    {"branch miss rate", {"branch-misses"}, {"branches", "branch-instructions"}, true},
    {"cache miss rate", {"cache-misses"}, {"cache-references"}, true},
    {"L1 data miss rate", {"L1-dcache-load-misses"}, {"L1-dcache-loads"}, true},
}};

std::optional<double> Increase(const CounterTable& counters, const std::array<std::string_view, 2>& names) {
  for (const std::string_view name : names) {
    const CounterTotals* totals = name.empty() ? nullptr : counters.Find(name);
    if (totals != nullptr && totals->increase_ns > 0) return totals->increase.Approximate();
  }
  return std::nullopt;
}

}  // namespace

std::vector<DerivedFigure> Derive(const CounterTable& counters, const std::vector<Run>& runs) {
  std::vector<DerivedFigure> figures;
  double wall = 0;
  double busy = 0;
  for (const Run& run : runs) {
    if (!run.wall_ns || !run.user_ns || !run.system_ns) continue;
    wall += static_cast<double>(*run.wall_ns);
    busy += static_cast<double>(*run.user_ns) + static_cast<double>(*run.system_ns);
  }
  if (wall > 0) figures.push_back({"CPUs used", busy / wall, false});
  for (const Ratio& ratio : kRatios) {
    const std::optional<double> above = Increase(counters, ratio.numerator);
    const std::optional<double> below = Increase(counters, ratio.denominator);
    if (above && below && *below > 0) figures.push_back({std::string(ratio.name), *above / *below, ratio.is_share});
  }
  return figures;
}

}  // namespace ludus::trace
