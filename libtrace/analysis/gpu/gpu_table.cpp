#include "libtrace/analysis/gpu/gpu_table.hpp"

#include <algorithm>
#include <cmath>

#include "libtrace/model/gpu.hpp"

namespace ludus::trace {
namespace {

struct Label {
  std::string_view name;
  std::string_view kind;
};

// The Ludus engine calls a pass "Shadows [7:0:Raster]": its name, then its scope, index and kind.
Label SplitLabel(std::string_view label, std::string_view kind) {
  const std::size_t bracket = label.rfind(" [");
  const bool compute = label.ends_with(":Compute]");
  if (bracket == std::string_view::npos || (!compute && !label.ends_with(":Raster]"))) return {label, kind};
  return {label.substr(0, bracket), compute ? "compute" : "render"};
}

void Count(GpuFigures::Pass& pass, std::string_view kind, std::optional<std::int64_t> duration) {
  if (pass.count++ == 0) pass.kind = kind;
  if (!duration) return;
  ++pass.timed_count;
  pass.total_ns += *duration;
  pass.max_ns = std::max(pass.max_ns, *duration);
}

void Pool(GpuFigures::Pass& into, const GpuFigures::Pass& times, const GpuFigures::Pass& work) {
  if (into.kind.empty()) into.kind = times.kind;
  into.count += times.count;
  into.timed_count += times.timed_count;
  into.total_ns += times.total_ns;
  into.max_ns = std::max(into.max_ns, times.max_ns);
  for (const auto& [name, amount] : work.work) into.work[name] = into.work[name] + amount;
}

}  // namespace

void GpuTable::FrameCount::Add(std::uint64_t number) {
  constexpr std::size_t kRemembered = 4096;
  if (latest_.insert(number).second) ++count_;
  if (latest_.size() > kRemembered) latest_.erase(latest_.begin());
}

std::string_view GpuTable::PassName(std::string_view label) { return SplitLabel(label, "").name; }

void GpuTable::Add(const Event& event, const Batch& batch) {
  if (IsGpuPass(event, trace_)) {
    if (!event.Has(kClipped)) AddPass(event, batch);
  } else if (event.kind == Kind::kCounter && trace_.Info(event.track).role != Role::kNone) {
    AddDuration(event);
  } else if (event.Has(kOfGpu)) {
    ++GpuOf(event).frames;
    if (const std::optional<std::int64_t> graph = Measures(batch.TextOf(event)).Find(MeasureId::kGraph))
      graphs_.insert(*graph);
  }
}

void GpuTable::AddPass(const Event& event, const Batch& batch) {
  Gpu& gpu = GpuOf(event);
  const Label label = SplitLabel(trace_.strings[event.name], trace_.strings[event.category]);
  GpuFigures::Pass& pass = gpu.passes[std::string(label.name)].from_events;
  Count(pass, label.kind, event.Has(kNoDuration) ? std::nullopt : std::optional(event.value));
  if (!event.Has(kNoDuration) && event.value >= 0) durations_[std::string(label.name)].from_events.Add(event.value);
  if (const std::optional<std::uint64_t> frame = FrameOfPass(event, batch.TextOf(event), trace_)) {
    gpu.frames_with_passes.Add(*frame);
    if (!event.Has(kNoDuration)) gpu.frames_with_times.Add(*frame);
    if (event.kind == Kind::kSpan) gpu.frames_with_places.Add(*frame);
  }
  for (const Measure& measure : Measures(batch.TextOf(event))) {
    if (measure.kind != MeasureKind::kWork) continue;
    Number& total = pass.work[trace_.measures[measure.id].name];
    total = total + Number::Unsigned(static_cast<std::uint64_t>(measure.value));
  }
  if (event.kind != Kind::kSpan) return;
  gpu.busy_ns = gpu.busy_ns.value_or(0) + std::max(event.End(), gpu.busy_until) - std::max(event.time, gpu.busy_until);
  gpu.busy_until = std::max(gpu.busy_until, event.End());
}

void GpuTable::AddDuration(const Event& sample) {
  const Number value = sample.Value();
  if (value < Number{} || Number::Unsigned(INT64_MAX / 2) < value) return;
  const std::int64_t duration = value.IsReal() ? std::llround(value.Approximate()) : sample.value;
  Gpu& gpu = GpuOf(sample);
  const TrackInfo& info = trace_.Info(sample.track);
  if (info.role == Role::kGpuFrameTime) {
    ++gpu.timed_frames;
    gpu.frame_ns += duration;
    frame_durations_.Add(duration);
  } else {
    const Label label = SplitLabel(trace_.strings[info.name], "");
    Count(gpu.passes[std::string(label.name)].from_series, label.kind, duration);
    durations_[std::string(label.name)].from_series.Add(duration);
  }
}

const Histogram* GpuTable::DurationsOf(const std::string& pass) const {
  const auto found = durations_.find(pass);
  if (found == durations_.end()) return nullptr;
  return found->second.from_series.count() > 0 ? &found->second.from_series : &found->second.from_events;
}

std::optional<GpuFigures> GpuTable::Figures(std::uint64_t cpu_frames) const {
  if (gpus_.empty()) return std::nullopt;
  GpuFigures figures;
  std::map<std::string, GpuFigures::Pass, std::less<>> passes;
  std::uint64_t timed_frames = 0;
  Int128 frame_ns = 0;
  for (const auto& [process, gpu] : gpus_) {
    const std::uint64_t own_frames = std::max({gpu.frames, gpu.timed_frames, gpu.frames_with_passes.OrElse(0)});
    const std::uint64_t frames = own_frames > 0 ? own_frames : cpu_frames;
    figures.frames += frames;
    timed_frames += gpu.timed_frames;
    frame_ns += gpu.frame_ns;
    if (gpu.busy_ns) {
      figures.busy_ns = figures.busy_ns.value_or(0) + *gpu.busy_ns;
      figures.busy_frames += gpu.frames_with_places.OrElse(frames);
    }
    for (const auto& [name, pass] : gpu.passes) {
      Pool(passes[name], pass.from_series.count > 0 ? pass.from_series : pass.from_events, pass.from_events);
      passes[name].frames += frames;
      passes[name].timed_frames += pass.from_series.count > 0 ? frames : gpu.frames_with_times.OrElse(frames);
    }
  }
  if (timed_frames > 0) figures.mean_frame_ns = static_cast<std::int64_t>(frame_ns / timed_frames);
  for (auto& [name, pass] : passes) {
    pass.name = name;
    figures.passes.push_back(std::move(pass));
  }
  std::stable_sort(
      figures.passes.begin(), figures.passes.end(),
      [](const GpuFigures::Pass& first, const GpuFigures::Pass& second) { return first.total_ns > second.total_ns; });
  figures.graph_count = graphs_.size();
  for (const Run& run : trace_.runs) {
    if (!run.gpu_timing) continue;
    figures.coverage = run.gpu_timing->account;
    figures.untimed = run.gpu_timing->untimed;
  }
  return figures;
}

}  // namespace ludus::trace
