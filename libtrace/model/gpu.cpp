#include "libtrace/model/gpu.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/model/measure_arguments.hpp"

namespace ludus::trace {
namespace {

constexpr Limit kGpuLaneLimit{4096, "GPU passes running at once"};

GpuLevel LevelOf(const JsonMember& member) {
  if (member.Is("frame") || member.Is(kGpuFrameArgument) || member.Is("query_set_id")) return GpuLevel::kTiming;
  if (member.Is(kGraphArgument) || member.Is("graph_pass_id")) return GpuLevel::kStructure;
  return member.Is(kWorkArgument) ? GpuLevel::kWorkload : GpuLevel::kVerbose;
}

GpuLevel LevelOf(const Measure& measure) {
  switch (measure.kind) {
    case MeasureKind::kPassFrame:
    case MeasureKind::kGpuFrame: return GpuLevel::kTiming;
    case MeasureKind::kGraph: return GpuLevel::kStructure;
    case MeasureKind::kWork: return GpuLevel::kWorkload;
    default: return GpuLevel::kVerbose;
  }
}

// Stores a graph, given as JSON without white space, unless the run has it already. Returns its hash.
std::uint64_t InternGraph(Run& run, std::string_view graph) {
  for (std::uint64_t hash = HashText(graph);; ++hash) {
    const auto [place, added] = run.graphs.try_emplace(fmt::format("{:016x}", hash), graph);
    if (added) kGraphBytesLimit.Check(run.graph_bytes += graph.size());
    if (place->second == graph) return hash;
  }
}

}  // namespace

std::optional<GpuLevel> GpuLevelNamed(std::string_view name) {
  constexpr std::array<std::string_view, 4> kNames{"timing", "structure", "workload", "verbose"};
  const auto* const found = std::find(kNames.begin(), kNames.end(), name);
  return found == kNames.end() ? std::nullopt : std::optional(static_cast<GpuLevel>(found - kNames.begin()));
}

GpuLevel ParseGpuLevel(std::string_view name) {
  if (const std::optional<GpuLevel> level = GpuLevelNamed(name)) return *level;
  throw Error(fmt::format("'{}' is not a level; use {}", name, kGpuLevelChoices));
}

std::string TextAtLevel(std::string_view text, GpuLevel level) {
  std::vector<Measure> measures = Measures(text).List();
  std::erase_if(measures, [&](const Measure& measure) { return LevelOf(measure) > level; });
  EventText parts = EventText::Split(text);
  std::string arguments;
  while (const std::optional<JsonMember> member = TakeMember(parts.args)) {
    if (LevelOf(*member) <= level) AppendMember(arguments, *member);
  }
  parts.args = arguments;
  return WithMeasures(measures, parts.Join());
}

GpuTimeline::Lane& GpuTimeline::LaneNumber(std::size_t number) {
  if (number == lanes_.size()) {
    kGpuLaneLimit.Check(number + 1);
    const std::string name = number == 0 ? "GPU" : fmt::format("GPU ({})", number + 1);
    const TrackId track = trace_.Thread(process_, name);
    trace_.Info(track) = {.name = trace_.strings.Intern(name), .role = Role::kGpuLane};
    lanes_.push_back({track});
  }
  return lanes_[number];
}

// The first lane that is free, since passes that overlap are not inside one another. Even an empty pass takes room.
TrackId GpuTimeline::Place(std::int64_t begin, std::int64_t duration) {
  constexpr std::size_t kPassesRemembered = 1U << 14U;
  const std::int64_t end =
      begin + std::min(std::max<std::int64_t>(duration, 1), INT64_MAX - std::max<std::int64_t>(begin, 0));
  for (std::size_t number = 0;; ++number) {
    Lane& lane = LaneNumber(number);
    const auto next = lane.busy.lower_bound(begin);
    const std::int64_t free_from = next == lane.busy.begin() ? lane.forgotten_until : std::prev(next)->second;
    if (begin < free_from || (next != lane.busy.end() && next->first < end)) continue;
    lane.busy.emplace_hint(next, begin, end);
    if (lane.busy.size() > kPassesRemembered) lane.forgotten_until = lane.busy.extract(lane.busy.begin()).mapped();
    return lane.track;
  }
}

std::uint64_t GpuTimeline::Add(const Frame& frame, std::uint64_t position, Batch& batch) {
  std::optional<std::int64_t> first;
  std::int64_t last = INT64_MIN;
  const auto has_place = [](const Pass& pass) {
    return pass.begin && pass.duration && *pass.duration >= 0 && *pass.begin <= INT64_MAX - *pass.duration;
  };
  for (const Pass& pass : frame.passes) {
    if (!has_place(pass)) continue;
    first = std::min(first.value_or(INT64_MAX), *pass.begin);
    last = std::max(last, *pass.begin + *pass.duration);
  }
  const auto add = [&](Event event, const std::vector<Measure>& measures, std::string_view arguments) {
    event.position = position++;
    batch.Add(event, WithMeasures(measures, arguments));
  };

  Event whole{.time = first.value_or(frame.time),
              .track = LaneNumber(0).track,
              .name = trace_.strings.Intern("GPU frame"),
              .kind = Kind::kInstant,
              .flags = kOfGpu};
  if (own_frames_) {
    whole.kind = Kind::kFrame;
    whole.id = frame.number + 1;
    if (!first || __builtin_sub_overflow(last, *first, &whole.value)) {
      whole.value = 0;
      whole.flags |= kNoDuration;
    }
  }
  const auto number = static_cast<std::int64_t>(frame.number);
  std::vector<Measure> measures{{MeasureKind::kGpuFrame, MeasureId::kGpuFrame, number}};
  if (!frame.graph.empty()) {
    const std::uint64_t hash = InternGraph(trace_.EnsureRun(trace_.Key(process_).run), frame.graph);
    measures.push_back({MeasureKind::kGraph, MeasureId::kGraph, static_cast<std::int64_t>(hash)});
  }
  add(whole, measures, frame.arguments);

  for (const Pass& pass : frame.passes) {
    measures = pass.work;
    measures.push_back({MeasureKind::kPassFrame, MeasureId::kPassFrame, number});
    const bool timed = pass.duration.value_or(-1) >= 0;
    add({.time = has_place(pass) ? *pass.begin : whole.time,
         .value = timed ? *pass.duration : 0,
         .track = has_place(pass) ? Place(*pass.begin, *pass.duration) : whole.track,
         .name = trace_.strings.Intern(pass.label.empty() ? kNoName : pass.label),
         .category = trace_.strings.Intern(pass.kind),
         .kind = has_place(pass) ? Kind::kSpan : Kind::kGpuPass,
         .flags = timed ? 0U : unsigned{kNoDuration}},
        measures, pass.arguments);
  }
  return position;
}

}  // namespace ludus::trace
