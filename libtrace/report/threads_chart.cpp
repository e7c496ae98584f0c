#include "libtrace/report/threads_chart.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "libtrace/base/units.hpp"
#include "libtrace/report/timeline_chart.hpp"

namespace ludus::trace {
namespace {

constexpr std::size_t kMostThreadsDrawn = 200;

struct ThreadLane {
  std::string name;
  TrackId track;  // The first that fed it.
  std::vector<SpanSelection::Span> spans{};
  Int128 busy_ns = 0;
  Int128 busy_until = 0;
};

// Busiest first. A thread of a later run continues the lane of its namesake.
std::vector<ThreadLane> LanesOfThreads(const Trace& trace, const std::vector<SpanSelection::Span>& spans) {
  std::vector<ThreadLane> lanes;
  std::map<TrackId, std::size_t> lane_of_track;
  std::map<std::pair<std::uint32_t, std::string>, std::size_t> namesakes_in_run;
  std::map<std::pair<std::string, std::size_t>, std::size_t> lane_of_name;
  for (const SpanSelection::Span& span : spans) {
    const auto [known, is_new] = lane_of_track.try_emplace(span.track);
    if (is_new) {
      const std::string name = trace.TrackName(span.track);
      const std::size_t namesakes = namesakes_in_run[{trace.Key(span.track).run, name}]++;
      known->second = lane_of_name.try_emplace({name, namesakes}, lanes.size()).first->second;
      if (known->second == lanes.size()) lanes.push_back({name, span.track});
    }
    ThreadLane& lane = lanes[known->second];
    lane.spans.push_back(span);
    const Int128 end = std::max(Int128{span.begin} + span.duration, lane.busy_until);
    lane.busy_ns += end - std::max<Int128>(span.begin, lane.busy_until);
    lane.busy_until = end;
  }
  std::ranges::stable_sort(lanes, std::greater(), [&](const ThreadLane& lane) {
    return std::tuple(trace.Info(lane.track).role != Role::kProcessLane, !trace.Key(lane.track).IsAsync(),
                      lane.busy_ns);
  });
  return lanes;
}

void WriteThreadLanes(JsonWriter& json, const Trace& trace, const std::vector<ThreadLane>& lanes) {
  std::set<TrackId> processes;
  for (const ThreadLane& lane : lanes) processes.insert(trace.ProcessOf(lane.track));
  processes.erase(TrackId::kNone);  // An async track may belong to none.
  DenseIndex<std::uint64_t> names;
  json.Objects("threads", lanes, [&](const ThreadLane& lane) {
    json.Field("name", ForChart(lane.name));
    const bool names_process = processes.size() > 1 && processes.contains(trace.ProcessOf(lane.track));
    json.Field("process", names_process ? ForChart(ProcessName(trace, lane.track)) : "").Key("spans").Open('[');
    std::uint64_t previous = 0;
    for (const SpanSelection::Span& span : lane.spans) {
      json.Open('[').Value(span.begin - std::exchange(previous, span.begin)).Value(span.duration);
      json.Value(names.Intern(Index(span.name)).index).Close(']');
    }
    json.Close(']');
  });
  json.Key("names").Open('[');
  for (const std::uint64_t name : names.keys()) json.Value(ForChart(trace.strings[static_cast<StringId>(name)]));
  json.Close(']');
}

}  // namespace

std::optional<PageSection> ThreadsSection(const Timeline& timeline) {
  const SpanSelection& selection = timeline.spans();
  if (selection.count() == 0) return std::nullopt;
  std::size_t chosen = 0;
  std::size_t threads = 0;
  PageSection part{{"Threads"}};
  part.chart = FitChart("threads", kThreadsBytes, SpanSelection::kMostLongest, [&](JsonWriter& json, std::size_t most) {
    const std::vector<SpanSelection::Span> spans = selection.Chosen(most);
    std::vector<ThreadLane> lanes = LanesOfThreads(timeline.trace(), spans);
    chosen = spans.size();
    threads = lanes.size();
    lanes.erase(lanes.begin() + static_cast<std::ptrdiff_t>(std::min(threads, kMostThreadsDrawn)), lanes.end());
    WriteAxis(json, timeline);
    WriteThreadLanes(json, timeline.trace(), lanes);
  });
  if (chosen < selection.count()) {
    part.section.notes.push_back(
        fmt::format("To keep this file small, it has {} of {}: the longest, and those around the slowest frames. So a "
                    "gap may not be idle time. --start and --end give a part in more detail.",
                    FormatCount(chosen), Plural(selection.count(), "span")));
  }
  if (threads > kMostThreadsDrawn) {
    part.section.notes.push_back(fmt::format("Not drawn: the least busy {}; --thread chooses some.",
                                             Plural(threads - kMostThreadsDrawn, "thread")));
  }
  return part;
}

}  // namespace ludus::trace
