#include "libtrace/gate/measurer.hpp"

#include <algorithm>

#include "libtrace/analysis/frames/frame_tracker.hpp"
#include "libtrace/analysis/profiles/function_table.hpp"
#include "libtrace/analysis/spans/grouping.hpp"
#include "libtrace/analysis/spans/span_count_table.hpp"
#include "libtrace/gate/baseline.hpp"
#include "libtrace/gate/figures.hpp"
#include "libtrace/gate/function_gains.hpp"
#include "libtrace/model/gpu.hpp"
#include "libtrace/model/span_counts.hpp"
#include "libtrace/model/stack_names.hpp"
#include "libtrace/order/nester.hpp"

namespace ludus::trace {
namespace {

constexpr std::uint32_t kExactFrames = 1U << 16U;

std::int64_t Clamped(Int128 time) { return static_cast<std::int64_t>(std::clamp<Int128>(time, 0, INT64_MAX)); }

}  // namespace

class Measurer::RunTotals {
 public:
  struct State {
    std::uint32_t path;
    std::uint32_t clocked;  // The nearest path, from this one up, whose span has a CPU clock.
    FrameTracker::Ticket frame;
    bool whole;
    bool finished = true;
  };

  RunTotals(Trace& trace, std::uint32_t run)
      : trace_(trace),
        paths_(trace, {GroupBy::Field::kPath, {}}),
        nester_(trace, *this),
        counters_(trace),
        frames_(trace, [this](const Frame& frame) { AddFrame(frame); }),
        gpu_(trace) {
    frames_.BeginRun(run);
  }

  void Write(const Batch& batch) {
    batch_ = &batch;
    for (const Event& event : batch.events) {
      if (event.kind == Kind::kSpan && !IsGpuPass(event, trace_)) [[likely]] {
        nester_.Add(event);
        continue;
      }
      gpu_.Add(event, batch);
      if (event.kind == Kind::kUnfinished) {
        AddUnfinished(event);
      } else if (event.kind == Kind::kCounter && trace_.Info(event.track).role == Role::kNone) {
        counters_.Add(event);
      } else if (FrameClock::BeginsFrame(event)) {
        frames_.AddFrameEvent(event);
      } else if (event.kind == Kind::kSample) {
        functions_.Add(event);
      } else if (event.kind == Kind::kLoss && IsLossOfSamples(trace_.strings[event.name])) {
        lost_samples += static_cast<std::uint64_t>(event.value);
      }
    }
  }

  State Open(const Event& span, const State* parent, std::uint32_t lane) {
    const std::uint32_t path = paths_.GroupOf(span, *batch_, parent != nullptr ? parent->path : Grouping::kNoGroup);
    kPathLimit.Check(paths_.size());
    PathTotals& totals = GrowTo(totals_, path);
    if (span.kind == Kind::kUnfinished) return {path, Grouping::kNoGroup, FrameTracker::Ticket::kNone, false, false};
    ++totals.calls;
    const Measures measures(batch_->TextOf(span));
    if (!measures.empty()) counts_.Open(path, span, measures, trace_.measures, lane);
    std::uint32_t clocked = parent != nullptr ? parent->clocked : Grouping::kNoGroup;
    if (const std::optional<std::int64_t> cpu_ns = measures.Find(MeasureId::kCpuTime)) {
      ++totals.clocked_calls;
      totals.cpu_ns += *cpu_ns;
      if (clocked != Grouping::kNoGroup) totals_[clocked].cpu_ns -= *cpu_ns;
      clocked = path;
    }
    return {path, clocked, frames_.OpenSpan(span), !span.Has(kClipped | kNoDuration)};
  }

  void Close(const State& state, std::int64_t self_ns) {
    if (!state.finished) return;
    PathTotals& totals = totals_[state.path];
    totals.self_ns += self_ns;
    if (state.whole) totals.per_call.Add(self_ns);
    frames_.CloseSpan(state.frame, state.path, 0, self_ns);
  }

  RunMetrics Finish(const Run& run) {
    nester_.Flush();
    frames_.EndRun();
    RunMetrics metrics;
    metrics.frames = frame_count_;
    for (std::uint32_t path = 0; path < totals_.size(); ++path) {
      const PathTotals& totals = totals_[path];
      metrics.spans.push_back(
          {.name = std::string(paths_.LastName(path)),
           .parent = paths_.Parent(path),
           .calls = totals.calls,
           .steady_calls = frame_count_ > 1 && totals.per_frame.count() == frame_count_ && !totals.calls_vary,
           .per_frame = TypicalOf(totals.per_frame),
           .per_call = TypicalOf(totals.per_call),
           .total_ns = Clamped(totals.self_ns),
           .cpu_ns = totals.HasClock() ? std::optional(Clamped(totals.cpu_ns)) : std::nullopt,
           .counts = CountsOf(path)});
    }
    metrics.calls = CallsToKeep(functions_.Tree(trace_));
    AddProcessFigures(run, metrics.figures);
    AddFrameFigures(frame_times_, metrics.figures);
    gpu_.AddFigures(frame_count_, metrics.figures);
    AddCounterFigures(counters_, run, metrics.figures);
    return metrics;
  }

  std::uint64_t lost_samples = 0;

 private:
  struct PathTotals {
    Histogram per_frame;
    Histogram per_call;
    Int128 self_ns = 0;
    Int128 cpu_ns = 0;
    std::uint64_t calls = 0;
    std::uint64_t clocked_calls = 0;
    std::uint64_t calls_in_last_frame = 0;
    bool calls_vary = false;

    // A call at the edge of a capture may lack its reading.
    [[nodiscard]] bool HasClock() const { return clocked_calls > 0 && calls - clocked_calls <= 1 + calls / 10; }
  };

  // A sum that lacks some calls would pass for an improvement.
  [[nodiscard]] std::map<std::string, std::int64_t> CountsOf(std::uint32_t path) const {
    std::map<std::string, std::int64_t> whole;
    const std::vector<SpanCount> counts = counts_.Of(path);
    for (std::size_t index = 0; index < counts.size(); ++index) {
      const std::string& name = counts_.names()[index];
      if (name != kSpanCpuKey && counts[index].spans > 0 && counts[index].spans >= totals_[path].per_call.count())
        whole[name] = Clamped(counts[index].self);
    }
    return whole;
  }

  // It adds no count and no time, but the spans inside it keep their paths.
  void AddUnfinished(Event span) {
    if (span.value <= 0) span.value = INT64_MAX - std::max<std::int64_t>(span.time, 0);
    nester_.Add(span);
  }

  void AddFrame(const Frame& frame) {
    ++frame_count_;
    if (frame.duration) frame_times_.Add(*frame.duration);
    frame.work.ForEach([&](std::uint64_t path, const Frame::Work& work) {
      PathTotals& totals = totals_[path];
      totals.calls_vary |= totals.per_frame.count() > 0 && work.count != totals.calls_in_last_frame;
      totals.calls_in_last_frame = work.count;
      totals.per_frame.Add(work.self_ns);
    });
  }

  Trace& trace_;
  const Batch* batch_ = nullptr;
  Grouping paths_;
  Nester<RunTotals> nester_;
  SpanCountTable counts_;
  CounterTable counters_;
  FrameTracker frames_;
  GpuMeasures gpu_;
  FunctionTable functions_;
  std::vector<PathTotals> totals_;
  Histogram frame_times_{kExactFrames};
  std::uint64_t frame_count_ = 0;
};

Measurer::Measurer(Trace& trace) : trace_(trace) {}
Measurer::~Measurer() = default;

void Measurer::BeginRun(std::uint32_t run) { current_ = std::make_unique<RunTotals>(trace_, run); }
void Measurer::Write(const Batch& batch) { current_->Write(batch); }

void Measurer::EndRun(std::uint32_t run) {
  runs_.push_back(current_->Finish(trace_.EnsureRun(run)));
  lost_samples_ += current_->lost_samples;
  current_.reset();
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
