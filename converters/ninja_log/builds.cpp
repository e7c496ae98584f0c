#include "converters/ninja_log/builds.hpp"

#include <algorithm>
#include <span>
#include <tuple>

// Ninja appends a line as each step ends, so a new build shows as a drop in the end times. But when it compacts the
// log, it writes the lines in no order. Those are grouped by their modification times instead: an output is stamped
// while its step runs, which bounds the time at which its build began. That is only the second choice, since a step may
// leave an output as it was.

namespace ludus::trace::ninja_log {
namespace {

// Files are stamped by a coarse clock.
constexpr std::int64_t kSlackMs = 50;

bool IsDated(const Step& step) { return step.entry.mtime > 100'000'000'000'000'000; }
std::int64_t StampMs(const Step& step) { return step.entry.mtime / 1'000'000; }
std::int64_t EarliestStartOfBuild(const Step& step) { return StampMs(step) - step.entry.end_ms - kSlackMs; }
std::int64_t LatestStartOfBuild(const Step& step) { return StampMs(step) - step.entry.start_ms + kSlackMs; }

// How many steps are at the front of the file in no order. Each stretch that was appended has an output that was
// stamped after the stretch before it ended.
std::size_t CountCompacted(const std::vector<Step>& steps) {
  std::size_t compacted = 0;
  std::int64_t last_stamp = 0;
  for (std::size_t first = 0, end = 0; first < steps.size(); first = end) {
    std::int64_t stamp = 0;
    std::int64_t began_by = 0;
    for (end = first; end < steps.size() && steps[end].entry.stretch == steps[first].entry.stretch; ++end) {
      if (!IsDated(steps[end])) continue;
      stamp = std::max(stamp, StampMs(steps[end]));
      began_by = std::max(began_by, LatestStartOfBuild(steps[end]));
    }
    if (stamp > 0 && began_by < last_stamp) compacted = end;
    last_stamp = std::max(last_stamp, stamp);
  }
  return compacted;
}

void GroupByStamps(std::span<Step> steps, std::vector<Build>& builds) {
  std::ranges::stable_sort(steps, {}, [](const Step& step) { return IsDated(step) ? LatestStartOfBuild(step) : 0; });
  std::int64_t began_by = 0;
  for (Step& step : steps) {
    if (builds.empty() || (IsDated(step) && EarliestStartOfBuild(step) > began_by)) {
      builds.emplace_back();
      began_by = IsDated(step) ? LatestStartOfBuild(step) : 0;
    }
    builds.back().push_back(std::move(step));
  }
}

}  // namespace

std::vector<Build> SplitIntoBuilds(std::vector<Step> steps) {
  std::vector<Build> builds;
  const std::size_t compacted = CountCompacted(steps);
  GroupByStamps(std::span(steps).first(compacted), builds);
  for (std::size_t index = compacted; index < steps.size(); ++index) {
    if (index == compacted || steps[index].entry.stretch != builds.back().back().entry.stretch) builds.emplace_back();
    builds.back().push_back(std::move(steps[index]));
  }
  for (Build& build : builds) {
    std::ranges::sort(build, {}, [](const Step& step) {
      return std::tuple(step.entry.start_ms, step.entry.end_ms, step.entry.offset);
    });
  }
  return builds;
}

}  // namespace ludus::trace::ninja_log
