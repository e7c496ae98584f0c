#include "libtrace/analysis/fold.hpp"

#include <algorithm>
#include <functional>

#include "libtrace/analysis/profiles/system_code.hpp"
#include "libtrace/model/gpu.hpp"

namespace ludus::trace {
namespace {

FoldOptions::Totals TotalsOf(const FoldOptions& options) { return options.totals.value_or(FoldOptions::Totals{}); }

}  // namespace

Order FoldOptions::NeededOrder() const {
  const bool flat_totals = totals && totals->by.field != GroupBy::Field::kPath;
  return flat_totals && !call_trees && !timeline && !averages ? Order::kPerTrack : Order::kTime;
}

Fold::Fold(const Trace& trace, Defects* defects, FoldOptions options)
    : trace_(trace),
      has_totals_(options.totals),
      nests_(options.totals || options.call_trees),
      for_comparison_(TotalsOf(options).for_comparison),
      explains_frames_(TotalsOf(options).partial.worst_frames > 0),
      nester_(trace, defects, *this),
      groups_(trace, TotalsOf(options).by.OfSpans(), TotalsOf(options).group_limit),
      frame_statistics_(TotalsOf(options).frame_budget_ns),
      waits_(trace),
      processes_(trace),
      frames_(trace,
              [this](Frame& frame) {
                frame.states = waits_.TakeFrame(frame);
                if (has_totals_) frame_statistics_.Add(frame);
                if (timeline_) timeline_->AddFrame(frame);
              }),
      counters_(trace),
      gpu_(trace),
      functions_(TotalsOf(options).by),
      benchmarks_(trace),
      slices_(TotalsOf(options).partial, has_totals_ ? options.resources : Resources{}) {
  if (options.call_trees) call_trees_.emplace(trace, *options.call_trees);
  if (options.timeline) timeline_.emplace(trace);
  if (options.averages) averages_.emplace(trace, frames_.boundaries());
}

void Fold::BeginRun(std::uint32_t run) {
  frames_.boundaries().BeginRun(run);
  if (timeline_) timeline_->BeginRun();
  run_first_ = INT64_MAX;
  run_last_ = INT64_MIN;
}

[[gnu::always_inline]] inline void Fold::Open(const Event& span, const State* parent, std::uint32_t lane,
                                              State& state) {
  if (call_trees_) state.node = call_trees_->Open(span, parent != nullptr ? &parent->node : nullptr);
  state.bundle = nullptr;
  if (!has_totals_) return;
  if (span.name == suspended_name_) [[unlikely]] {
    return OpenSuspension(span, parent, state);
  }
  const std::uint32_t group = groups_.GroupOf(span, *batch_, parent != nullptr ? parent->group : Grouping::kNoGroup);
  state.group = group;
  if (span.kind == Kind::kUnfinished) return;
  state.duration = span.value;
  state.track_and_flags = ClosedSpan::TrackAndFlags(span);
  recursion_.Open(group, span, lane);
  if (waits_.has_states()) waits_.AddSpan(span, group);
  state.bundle =
      span.text_size == 0 ? frames_.OpenSpan(frames_.boundaries().OfSpan(span)) : OpenMeasured(span, group, lane);
}

// It takes from its parent's self time what another fiber's spans account for. So it is no cost, and causes nothing.
[[gnu::noinline]] void Fold::OpenSuspension(const Event& span, const State* parent, State& state) {
  state.group = parent != nullptr ? parent->group : Grouping::kNoGroup;
  if (for_comparison_ || span.kind == Kind::kUnfinished) return;
  state.group = groups_.GroupApart(span, state.group);
  state.duration = span.value;
  state.track_and_flags = ClosedSpan::TrackAndFlags(span);
  state.bundle = frames_.OpenSpan(frames_.boundaries().OfSpan(span));
  totals_groups_.insert(state.group);
  if (waits_.has_states()) waits_.AddSpan(span, state.group);
}

[[gnu::noinline]] SpanBundle* Fold::OpenMeasured(const Event& span, std::uint32_t group, std::uint32_t lane) {
  const std::string_view text = batch_->TextOf(span);
  if (const std::optional<std::uint64_t> frame = FrameOfPass(span, text, trace_))
    return frames_.OpenSpan(frames_.boundaries().OfPass(span, frame));
  span_counts_.Open(group, span, Measures(text), trace_.measures, lane);
  return frames_.OpenSpan(frames_.boundaries().OfSpan(span));
}

[[gnu::always_inline]] inline void Fold::Close(const State& state, std::int64_t self_ns) {
  if (call_trees_) call_trees_->Close(state.node, self_ns);
  if (state.bundle != nullptr)
    frames_.CloseSpan(*state.bundle, state.group, state.track_and_flags, state.duration, self_ns);
}

[[gnu::noinline]] void Fold::NestRare(const Event& span) { nester_.Nest(span); }

// Most events are spans that were timed on a CPU. This does what Add would, for as long as they are.
[[gnu::noinline]] const Event* Fold::AddSpans(const Event* next, const Event* end) {
  std::int64_t first = run_first_;
  std::int64_t last = run_last_;
  for (; next != end && next->kind == Kind::kSpan && !next->Has(kNoDuration); ++next) {
    if (trace_.Info(next->track).role != Role::kNone) break;
    first = std::min(first, next->time);
    last = std::max(last, next->time + next->value);
    nester_.Nest(*next);
  }
  run_first_ = first;
  run_last_ = last;
  return next;
}

void Fold::Write(const Batch& batch) {
  batch_ = &batch;
  suspended_name_ = trace_.strings.Find(kSuspendedName);
  event_count_ += batch.events.size();
  if (timeline_) timeline_->Write(batch);
  if (has_totals_ && !for_comparison_) waits_.LookForStates();
  const Event* const end = batch.events.data() + batch.events.size();
  for (const Event* next = batch.events.data(); next != end;) {
    if (nests_ && !averages_ && next->kind == Kind::kSpan) next = AddSpans(next, end);
    if (next != end) Add(*next++);
  }
  const auto latest = std::find_if(batch.events.rbegin(), batch.events.rend(), std::mem_fn(&Event::HasTime));
  if (latest != batch.events.rend()) Settle(batch.earliest_to_come.value_or(latest->time));
}

void Fold::Add(const Event& event) {
  if (event.HasTime() && !event.Has(kNoDuration)) {  // The time of any other only gives its order.
    run_first_ = std::min(run_first_, event.time);
    run_last_ = std::max(run_last_, event.End());
  }
  if (event.kind == Kind::kSpan && trace_.Info(event.track).role == Role::kTotalsLane) return AddTotalOfOthers(event);
  if (event.kind <= Kind::kSpan && IsAboutTask(event, trace_)) return AddTask(event);
  if (IsBenchmarkResult(event, trace_)) return benchmarks_.Add(event, batch_->TextOf(event));
  if (averages_) averages_->Add(event);
  if (event.kind == Kind::kSpan) {
    if (nests_ && !(for_comparison_ && IsGpuPass(event, trace_))) NestRare(event);
  } else if (FrameClock::BeginsFrame(event)) {
    frames_.AddFrameEvent(event);
    if (waits_.has_states()) waits_.AddFrameEvent(event);
  } else if (event.kind == Kind::kLoss) {
    dropped_[event.name] += static_cast<std::uint64_t>(event.value);
  } else if (event.kind == Kind::kSample && call_trees_) {
    call_trees_->AddSample(event, *batch_);
  }
  if (has_totals_) AddToTotals(event);
}

void Fold::AddTotalOfOthers(const Event& span) {
  saw_totals_lane_ = true;
  const GroupBy::Field by = groups_.by().field;
  if (!has_totals_ || for_comparison_ || by == GroupBy::Field::kCategory || by == GroupBy::Field::kArgument) return;
  const std::uint32_t group = groups_.GroupOf(span, *batch_, Grouping::kNoGroup);
  totals_groups_.insert(group);
  frames_.CloseSpan(*frames_.OpenSpan(FrameBoundaries::kNoFrame), group, ClosedSpan::TrackAndFlags(span), span.value,
                    span.value);
}

void Fold::AddTask(const Event& span) {
  if (!has_totals_ || for_comparison_ || span.kind != Kind::kSpan) return;
  if (trace_.Info(span.track).role == Role::kThreadStates) return waits_.AddState(span);
  processes_.Add(span, batch_->TextOf(span));
}

void Fold::AddToTotals(const Event& event) {
  gpu_.Add(event, *batch_);
  if (event.kind == Kind::kCounter) {
    const CounterTable::Reading reading = counters_.Add(event);
    frames_.AddReading(event, reading, counters_.totals()[reading.series].behaviour);
  } else if (event.kind == Kind::kSample) {
    functions_.Add(event, *batch_);
    if (!explains_frames_ || event.Stack() == StackId::kNone) return;
    const Measures weights(batch_->TextOf(event));
    const bool is_blocked = !weights.empty() && trace_.measures[(*weights.begin()).id].name == kBlockedSamples;
    frames_.AddStackSample(event, batch_->TextOf(event),
                           is_blocked ? OwnerOf(event.Stack(), trace_) : trace_.Frame(event.Stack()).function);
  } else if (event.kind == Kind::kUnfinished && for_comparison_) {
    Event parent = event;
    if (parent.value <= 0) parent.value = INT64_MAX - std::max<std::int64_t>(parent.time, 0);
    NestRare(parent);
  } else if (event.kind == Kind::kUnfinished) {
    unfinished_.push_back(event);
    kUnfinishedLimit.Check(unfinished_.size());
  }
}

void Fold::Settle(std::int64_t earliest_to_come) {
  nester_.Settle(earliest_to_come);
  recursion_.Settle(earliest_to_come);
  waits_.Settle(earliest_to_come);
  frames_.boundaries().Settle(earliest_to_come);
  if (call_trees_) {
    call_trees_->SetFullTreesAside([&] {
      std::vector<std::uint32_t*> open;
      nester_.ForEachOpen([&](State& state) { open.push_back(&state.node); });
      return open;
    });
  }
  if (!frames_.SliceIsFull()) return;
  slices_.Fold(frames_.slice(), groups_.size());
  frames_.Recycle();
}

void Fold::EndRun(std::uint32_t /*run*/) {
  nester_.Flush();
  recursion_.EndRun();
  span_counts_.EndRun();
  waits_.Settle(INT64_MAX);
  frames_.EndRun();
  waits_.EndRun();
  slices_.Finish(frames_.slice(), groups_.size());
  frames_.Recycle();
  if (timeline_) timeline_->EndRun();
  if (averages_) averages_->EndRun();
  if (run_first_ <= run_last_) duration_ns_ += Int128{run_last_} - run_first_;
}

}  // namespace ludus::trace
