#include "libtrace/gate/measurer.hpp"

#include <algorithm>

#include "libtrace/analysis/fold.hpp"
#include "libtrace/gate/allocators.hpp"
#include "libtrace/gate/baseline.hpp"
#include "libtrace/gate/call_times.hpp"
#include "libtrace/gate/figures.hpp"
#include "libtrace/gate/functions.hpp"
#include "libtrace/model/presents.hpp"
#include "libtrace/model/span_counts.hpp"
#include "libtrace/model/stack_names.hpp"

namespace ludus::trace {
namespace {

std::int64_t Clamped(Int128 time) { return static_cast<std::int64_t>(std::clamp<Int128>(time, 0, INT64_MAX)); }

// A sum that lacks some calls would pass for an improvement. Only a call at the edge of a capture may lack its CPU
// time.
void AddCounts(const Fold& fold, std::uint32_t path, SpanFigures& span) {
  const std::vector<SpanCount> counts = fold.span_counts().Of(path);
  for (std::size_t index = 0; index < counts.size(); ++index) {
    const std::string& name = fold.span_counts().names()[index];
    const SpanCount& count = counts[index];
    if (count.spans == 0) continue;
    if (name == kSpanCpuKey) {
      if (span.calls - count.spans <= 1 + span.calls / 10) span.cpu_ns = Clamped(count.self);
    } else if (count.spans >= span.per_call.count) {
      span.counts[name] = Clamped(count.self);
    }
  }
}

SpanFigures FiguresOf(const Fold& fold, std::uint32_t path) {
  const SpanTotals& totals = fold.spans().TotalsOf(path);
  const GroupInFrames& in_frames = fold.spans().InFrames(path);
  const std::uint64_t frames = fold.frames().count();
  SpanFigures span{.name = std::string(fold.groups().LastName(path)),
                   .parent = fold.groups().Parent(path),
                   .calls = totals.Count(),
                   .steady_calls = frames > 1 && in_frames.self_ns.count() == frames &&
                                   in_frames.fewest_calls == in_frames.most_calls,
                   .per_frame = TypicalOf(in_frames.self_ns),
                   .per_call = TypicalOf(fold.spans().SelfPerCall(path)),
                   .total_ns = Clamped(totals.self_ns)};
  AddCounts(fold, path, span);
  return span;
}

RunMetrics MetricsOf(const Fold& fold, const Run& run) {
  RunMetrics metrics;
  metrics.frames = fold.frames().count();
  for (std::uint32_t path = 0; path < fold.groups().size(); ++path) metrics.spans.push_back(FiguresOf(fold, path));
  // The heap's totals are exact and are gated as such. Its samples only explain them, unless --weight chose those.
  const CallTree samples = fold.functions().Tree(fold.trace());
  const bool only_explain = run.settings.contains(kHeapIntervalSetting) && samples.weighting.type == kAllocatedSamples;
  if (!only_explain || !fold.trace().weights_left_out.empty()) metrics.calls = CallsToKeep(samples);
  metrics.allocators = AllocatorsOf(fold.functions().Tree(fold.trace(), kAllocatedSamples),
                                    fold.functions().Tree(fold.trace(), kPeakSamples));
  AddProcessFigures(run, metrics.figures);
  // With nothing else to say how long the work took, a loss of parallelism would go unseen.
  if (!run.wall_ns && metrics.frames == 0 && !metrics.spans.empty())
    metrics.figures.push_back(
        {MetricKind::kProcess, std::string(kTraceDuration), "ns", Number::Nearest(fold.duration_ns())});
  AddFrameFigures(fold.frames().durations(), metrics.figures);
  AddGpuFigures(fold.gpu(), metrics.frames, metrics.figures);
  AddBenchmarkFigures(fold.benchmarks(), metrics.figures);
  AddCounterFigures(fold.counters(), run, metrics.figures);
  return metrics;
}

}  // namespace

Measurer::Measurer(Trace& trace, Resources resources)
    : trace_(trace), resources_(resources), present_category_(trace.strings.Intern(kPresentCategory)) {}
Measurer::~Measurer() = default;

void Measurer::BeginRun(std::uint32_t run) {
  const FoldOptions::Totals totals{.by = {GroupBy::Field::kPath, {}},
                                   .group_limit = kPathLimit,
                                   .for_comparison = true,
                                   .partial = {.self_per_call = true, .frames_by_origin = false}};
  fold_ = std::make_unique<Fold>(trace_, &trace_.defects, FoldOptions{.resources = resources_, .totals = totals});
  fold_->BeginRun(run);
  call_timer_ = std::make_unique<CallTimer>(trace_);
}

void Measurer::Write(const Batch& batch) {
  fold_->Write(batch);
  call_timer_->Write(batch);
  for (const Event& event : batch.events) {
    if (event.category == present_category_) present_names_.insert(event.name);
  }
}

bool Measurer::HasOnlyPresents(const RunMetrics& metrics) const {
  return !present_names_.empty() && std::ranges::all_of(metrics.spans, [&](const SpanFigures& span) {
    return std::ranges::any_of(present_names_, [&](StringId name) { return trace_.strings[name] == span.name; });
  });
}

void Measurer::EndRun(std::uint32_t run) {
  fold_->EndRun(run);
  runs_.push_back(MetricsOf(*fold_, trace_.EnsureRun(run)));
  // Presents alone do not divide a program's time. As its total, they would hide its functions and magnify their noise.
  if (HasOnlyPresents(runs_.back())) {
    runs_.back().spans.clear();
  } else {
    runs_.back().call_times = call_timer_->Take();
  }
  for (const auto& [what, count] : fold_->dropped()) {
    if (IsLossOfSamples(trace_.strings[what])) lost_samples_ += count;
  }
  fold_.reset();
}

Capture Measurer::Take(bool was_cut) {
  runs_.resize(trace_.runs.size());
  std::set<std::string> defects;
  for (const DefectTally& tally : trace_.defects.List()) {
    // No metric rests on stack samples.
    if (tally.info.code != CodeOf(Defect::kLoss) || tally.count != lost_samples_) defects.emplace(tally.info.code);
  }
  for (std::size_t index = 0; index < runs_.size(); ++index) {
    RunMetrics& metrics = runs_[index];
    metrics.cut = was_cut;
    metrics.defects.insert(defects.begin(), defects.end());
    AddWhatRunHolds(trace_.runs[index], metrics);
  }
  return std::move(runs_);
}

}  // namespace ludus::trace
