#include "libtrace/transform/alignment.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/base/units.hpp"

namespace ludus::trace {
namespace {

using By = Alignment::By;

constexpr const char* kWallClockSetting = "wall_clock";
constexpr std::int64_t kHourNs = 3'600'000'000'000;

bool Fits(Int128 value) { return value >= INT64_MIN && value <= INT64_MAX; }

// No clock that counts from boot reads between the years 2001 and 2096.
bool IsUnixTime(Int128 time) { return time >= 1'000'000'000'000'000'000 && time < 4'000'000'000'000'000'000; }

// A part, and where its time 0 lies on some axis.
struct PlacedPart {
  MergePart* part;
  Int128 zero;

  [[nodiscard]] Int128 Start() const { return zero + part->first_time; }
};
using Group = std::vector<PlacedPart>;

template <class Figure>
Int128 Least(const Group& group, Figure figure) {
  Int128 least = figure(group.front());
  for (const PlacedPart& placed : group) least = std::min<Int128>(least, figure(placed));
  return least;
}

void Settle(const Group& group, Int128 origin) {
  for (const auto& [part, zero] : group) {
    const Int128 shift = zero - origin + part->offset_ns;
    if (!Fits(shift) || !Fits(shift + part->first_time) || !Fits(shift + part->last_time)) {
      throw Error(fmt::format("{}: would lie beyond 64-bit nanoseconds; try --align start, or a smaller --offset",
                              part->origin));
    }
    part->shift_ns = static_cast<std::int64_t>(shift);
  }
}

void SettleAtStart(const Group& group) {
  Settle(group, Least(group, [](const PlacedPart& placed) { return placed.Start(); }));
}

// The part with the earliest zero keeps its times.
void SettleOnClock(const Group& group, Run& merged) {
  const Int128 base = Least(group, [](const PlacedPart& placed) { return placed.zero; });
  merged.base_ns = static_cast<std::int64_t>(std::clamp<Int128>(base, INT64_MIN, INT64_MAX));
  Settle(group, merged.base_ns);
}

std::string Listed(const Group& group) {
  constexpr std::size_t kMostNamed = 3;
  std::string names;
  for (std::size_t index = 0; index < std::min(group.size(), kMostNamed); ++index)
    names.append(index == 0 ? "" : ", ").append(group[index].part->origin);
  return group.size() > kMostNamed ? fmt::format("{} and {} more", names, group.size() - kMostNamed) : names;
}

void AlignByMarker(const Group& all, const std::string& marker) {
  Group marked;
  for (const auto& [part, zero] : all) {
    if (!part->marker_time) {
      throw Error(fmt::format("{}: no span, instant or frame is named '{}'; the marker must be in every input",
                              part->origin, marker));
    }
    marked.push_back({part, -Int128{part->marker_time.value_or(0)}});
  }
  SettleAtStart(marked);
}

// The parts whose times can be compared with one another.
struct PartsByClock {
  Group on_wall_clock;
  std::vector<Group> others;
};

PartsByClock SortByClock(const Group& all) {
  // Parts that share a clock share one anchor too, so that they stay exact among themselves.
  std::map<std::string, std::int64_t> anchors;
  for (const PlacedPart& placed : all) {
    const Run& run = placed.part->run;
    if (!run.clock.empty() && run.clock_to_unix_ns) anchors.try_emplace(run.clock, run.clock_to_unix_ns.value_or(0));
  }
  PartsByClock clocks;
  std::map<std::string, std::size_t> named;
  for (const PlacedPart& placed : all) {
    const Run& run = placed.part->run;
    const auto shared = anchors.find(run.clock);
    const std::optional<std::int64_t> anchor = shared != anchors.end() ? shared->second : run.clock_to_unix_ns;
    if (anchor || IsUnixTime(placed.Start())) {
      clocks.on_wall_clock.push_back({placed.part, placed.zero + anchor.value_or(0)});
      continue;
    }
    const std::size_t fresh = clocks.others.size();
    const std::size_t index = run.clock.empty() ? fresh : named.try_emplace(run.clock, fresh).first->second;
    if (index == fresh) clocks.others.emplace_back();
    clocks.others[index].push_back(placed);
  }
  return clocks;
}

void RemarkOnWallClock(Group group, std::vector<std::string>& remarks) {
  if (group.size() < 2) return;
  std::stable_sort(group.begin(), group.end(),
                   [](const PlacedPart& a, const PlacedPart& b) { return a.Start() < b.Start(); });
  Group estimated;
  Int128 reached = group.front().Start();
  Int128 gap = 0;
  for (const PlacedPart& placed : group) {
    if (placed.part->run.settings.contains(kWallClockSetting)) estimated.push_back(placed);
    gap = std::max(gap, placed.Start() - reached);
    reached = std::max(reached, placed.zero + placed.part->last_time);
  }
  if (!estimated.empty()) {
    remarks.push_back(
        fmt::format("aligned by the wall clock, which is only estimated for {}; --align marker:NAME or "
                    "--offset can correct it",
                    Listed(estimated)));
  }
  if (gap > kHourNs) {
    remarks.push_back(fmt::format("by the wall clock, inputs lie {} apart; --align start lays them side by side",
                                  Plural(static_cast<std::uint64_t>(gap / kHourNs), "hour")));
  }
}

std::vector<std::string> AlignByClock(const Group& all, bool insisted, Run& merged) {
  const Run& first = all.front().part->run;
  const auto shares_clock = [&](const PlacedPart& placed) { return placed.part->run.clock == first.clock; };
  if (all.size() == 1 || (!first.clock.empty() && std::all_of(all.begin(), all.end(), shares_clock))) {
    merged.clock = first.clock;
    merged.clock_to_unix_ns = first.clock_to_unix_ns;
    SettleOnClock(all, merged);
    return {};
  }
  std::vector<std::string> remarks;
  const PartsByClock clocks = SortByClock(all);
  if (clocks.others.empty()) {
    merged.clock_to_unix_ns = 0;
    SettleOnClock(clocks.on_wall_clock, merged);
  } else if (insisted) {
    SettleOnClock(all, merged);
    return {"nothing shows that the inputs share a clock; their timestamps were taken as they are"};
  } else {
    Group unrelated;
    if (!clocks.on_wall_clock.empty()) SettleAtStart(clocks.on_wall_clock);
    for (const Group& group : clocks.others) {
      SettleAtStart(group);
      unrelated.insert(unrelated.end(), group.begin(), group.end());
    }
    remarks.push_back(
        fmt::format("the clocks of {} are unrelated{}, so they were aligned at their start; choose with "
                    "--align or --offset",
                    Listed(unrelated), clocks.on_wall_clock.empty() ? "" : " to the others'"));
  }
  RemarkOnWallClock(clocks.on_wall_clock, remarks);
  return remarks;
}

}  // namespace

Alignment Alignment::Parse(std::string_view text) {
  constexpr std::string_view kMarkerPrefix = "marker:";
  if (text == "clock") return {By::kClock};
  if (text == "start") return {By::kStart};
  if (text.starts_with(kMarkerPrefix) && text != kMarkerPrefix)
    return {By::kMarker, std::string(text.substr(kMarkerPrefix.size()))};
  throw Error(fmt::format("cannot align by '{}'; choose from clock, start, marker:NAME", text));
}

std::vector<std::string> Align(const Alignment& alignment, std::span<MergePart> parts, Run& merged) {
  Group all;
  for (MergePart& part : parts) {
    if (part.HasTimes()) all.push_back({&part, part.run.base_ns});
  }
  if (all.empty()) return {};
  if (alignment.by == By::kMarker) {
    AlignByMarker(all, alignment.marker);
  } else if (alignment.by == By::kStart) {
    for (const PlacedPart& placed : all) SettleAtStart({placed});
  } else {
    return AlignByClock(all, alignment.by == By::kClock, merged);
  }
  return {};
}

void EstimateWallClock(Run& run, Int128 clock_to_unix_ns) {
  if (!Fits(clock_to_unix_ns)) return;
  run.clock_to_unix_ns = static_cast<std::int64_t>(clock_to_unix_ns);
  run.settings[kWallClockSetting] = "estimated";
}

}  // namespace ludus::trace
