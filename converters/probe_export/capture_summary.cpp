#include "converters/probe_export/capture_summary.hpp"

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

#include "libtrace/model/tasks.hpp"

namespace ludus::trace {
namespace {

double InMs(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e6; }

// The largest first.
template <class Map, class Weigh>
auto Ranked(const Map& map, Weigh weigh) {
  std::vector<const typename Map::value_type*> entries;
  entries.reserve(map.size());
  for (const auto& entry : map) entries.push_back(&entry);
  std::stable_sort(entries.begin(), entries.end(),
                   [&](auto* first, auto* second) { return weigh(first->second) > weigh(second->second); });
  return entries;
}

}  // namespace

void CaptureSummary::Write(const Batch& batch) {
  for (const Event& event : batch.events) {
    if (event.kind == Kind::kSpan && trace_.strings[event.name] == kSuspendedName) continue;  // It is no block.
    if (FrameClock::BeginsFrame(event)) AddFrame(event);
    averages_.Add(event);
    if (event.kind == Kind::kUnfinished) unfinished_.insert(event.name);
    if (event.kind != Kind::kSpan) continue;
    AddSpan(event);
    if (const JsonView caller = FindMember(batch.ArgsOf(event), "caller"); caller.IsString())
      AddToCaller(event, caller.String());
  }
}

void CaptureSummary::AddFrame(const Event& event) {
  const FrameBounds bounds = boundaries_[boundaries_.Add(event)];
  boundaries_.Settle(event.time);
  if (!frames_.empty() && !std::exchange(frames_.back().whole, true))
    frames_.back().duration = event.time - frames_.back().begin;
  frames_.push_back({bounds.index, bounds.begin, bounds.duration, bounds.whole});
}

void CaptureSummary::AddSpan(const Event& span) {
  Block& block = blocks_[span.name];
  ++block.count;
  block.max_ns = std::max(block.max_ns, span.value);
  std::int64_t& counted_until = block.counted_until[span.track];
  block.total_ns += std::max<std::int64_t>(span.End() - std::max(counted_until, span.time), 0);
  counted_until = std::max(counted_until, span.End());
}

// A moment on a thread belongs to the caller of the latest span that is open then, and is counted once.
void CaptureSummary::AddToCaller(const Event& span, std::string caller) {
  std::vector<OpenCaller>& open = open_callers_[span.track];
  std::erase_if(open, [&](const OpenCaller& outer) { return outer.end <= span.time; });
  std::int64_t taken_until = span.time;
  for (auto outer = open.rbegin(); outer != open.rend() && taken_until < span.End(); ++outer) {
    const std::int64_t until = std::min(outer->end, span.End());
    if (until > taken_until) Charge(*outer, taken_until - until);
    taken_until = std::max(taken_until, until);
  }
  open.push_back({std::move(caller), span.End(), frames_.size()});
  Charge(open.back(), span.value);
}

// A span's time goes to the frame that it began in.
void CaptureSummary::Charge(const OpenCaller& span, std::int64_t nanoseconds) {
  callers_[span.caller] += nanoseconds;
  if (span.frames_begun > 0) frames_[span.frames_begun - 1].callers[span.caller] += nanoseconds;
}

std::string CaptureSummary::Json(std::string_view owner) const {
  const Run& run = trace_.runs.front();
  const Stats stats = averages_.Result();
  const std::span whole_frames(frames_.data(), frames_.size() - (frames_.empty() || frames_.back().whole ? 0 : 1));
  std::int64_t all_callers_ns = 0;
  for (const auto& [caller, nanoseconds] : callers_) all_callers_ns += nanoseconds;

  JsonWriter json;
  json.Open('{').Field("schema", 1).Field("label", run.label).Field("owner", owner);
  json.Field("started_at", static_cast<double>(run.started_unix_ns.value_or(0)) / 1e9);
  json.Field("duration_ms", InMs(run.wall_ns.value_or(0)))
      .Field("lost", stats.lost)
      .Field("frame_count", whole_frames.size());
  json.Objects("callers", Ranked(callers_, std::identity()), [&](auto* entry) {
    json.Field("caller", entry->first).Field("total_ms", InMs(entry->second));
    json.Field("share",
               static_cast<double>(entry->second) / static_cast<double>(std::max<std::int64_t>(all_callers_ns, 1)));
  });
  json.Objects("blocks", Ranked(blocks_, [](const Block& block) { return block.total_ns; }), [&](auto* entry) {
    json.Field("name", trace_.strings[entry->first]).Field("count", entry->second.count);
    json.Field("total_ms", InMs(entry->second.total_ns)).Field("max_ms", InMs(entry->second.max_ns));
  });
  json.Objects("counters", stats.tallies, [&](const Stats::Tally& tally) {
    json.Field("name", tally.name).Field("max_frame", tally.max_frame).Field("total", tally.total);
  });
  json.Objects("unfinished", unfinished_, [&](StringId name) { json.Field("name", trace_.strings[name]); });
  json.Objects("frames", whole_frames, [&](const Frame& frame) {
    json.Field("index", frame.index).Field("start_ms", InMs(frame.begin));
    json.Field("duration_ms", frame.duration ? std::optional(InMs(*frame.duration)) : std::nullopt);
    json.Key("agent_by_caller").Object([&] {
      for (const auto& entry : frame.callers) json.Field(entry.first, InMs(entry.second));
    });
  });
  return json.Close('}').Take();
}

std::vector<profiler::ProfilerStat> CaptureSummary::Averages() const {
  std::map<std::string_view, std::int64_t> totals;
  for (const auto& [name, block] : blocks_) totals[trace_.strings[name]] = block.total_ns;
  std::vector<profiler::ProfilerStat> rows;
  const Stats stats = averages_.Result();
  rows.reserve(stats.blocks.size());
  for (const Stats::Block& block : stats.blocks) {
    // With no whole frame, the frame in progress is all of the capture.
    const double frame_ms = stats.frames > 0 ? block.avg_frame_ns.value_or(0) / 1e6 : InMs(totals[block.name]);
    rows.push_back({block.name, block.count, block.avg_ns / 1e6, frame_ms, InMs(block.max_ns), false});
  }
  return rows;
}

}  // namespace ludus::trace
