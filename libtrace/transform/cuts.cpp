#include "libtrace/transform/cuts.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "libtrace/base/error.hpp"
#include "libtrace/model/gpu.hpp"
#include "libtrace/model/well_known.hpp"

namespace ludus::trace {
namespace {

bool HasTimedEvents(const Batch& batch) { return std::ranges::any_of(batch.events, &Event::HasTime); }

// Without this sample, what a cut keeps of a broken memory domain would look sound.
bool BreaksDomain(const Event& sample, const Trace& trace) {
  const TrackKey& key = trace.Key(sample.track);
  return sample.value != 0 && trace.strings[key.label] == kValidityFigure &&
         trace.strings[key.group].starts_with(kMemoryPrefix);
}

}  // namespace

Cutter::Cutter(Source& ordered, Trace& trace, Cuts cuts)
    : source_(ordered), trace_(trace), cuts_(std::move(cuts)), frame_span_(trace.strings.Intern(cuts_.frame_span)) {}

bool Cutter::Next(Batch& batch) {
  if (!has_incoming_ && !ended_) ended_ = !(has_incoming_ = source_.Next(incoming_));
  batch.Clear();
  batch.ordered = true;
  if (state_ && (ended_ || incoming_.run != state_->run)) {
    batch.run = state_->run;
    if (state_->window) state_->window->Finish(batch);
    state_.reset();
    NoteKept(batch);
    return true;
  }
  if (ended_) {
    CheckFramesWereFound();
    CheckWeightWasFound();
    ReportUnusedCuts();
    return false;
  }
  if (!state_) state_.emplace(RunState{incoming_.run, FrameClock(trace_)});
  batch.run = incoming_.run;
  for (Event& event : incoming_.events) {
    if (event.kind == Kind::kSample && cuts_.no_inline) event.value = Index(inline_folder_.Fold(event.Stack()));
    if (event.kind == Kind::kSample && !cuts_.weight.empty()) {
      CutWeights(event, incoming_.TextOf(event), batch);
    } else {
      Cut(event, incoming_.TextOf(event), batch);
    }
  }
  any_timed_came_ = any_timed_came_ || HasTimedEvents(incoming_);
  NoteKept(batch);
  has_incoming_ = false;
  return true;
}

void Cutter::NoteKept(const Batch& kept) {
  any_timed_kept_ = any_timed_kept_ || HasTimedEvents(kept);
  if (saw_weight_ && !any_sample_kept_)
    any_sample_kept_ = std::ranges::find(kept.events, Kind::kSample, &Event::kind) != kept.events.end();
}

void Cutter::CutWeights(const Event& sample, std::string_view text, Batch& out) {
  StartWindow(sample);
  if (!IsTimelessSample(sample) && OutsideWindow(sample)) return;
  std::vector<Measure> kept;
  ForEachWeight(text, [&](const Measure& weight) {
    const MeasureType& type = trace_.measures[weight.id];
    const bool by_pprof_name = weight.id == MeasureId::kCpuSamples && cuts_.weight == "samples";
    if (type.name == cuts_.weight || type.name + '/' + type.unit == cuts_.weight || by_pprof_name) {
      kept.push_back(weight);
    } else {
      trace_.weights_left_out.insert(weight.id);
    }
  });
  if (kept.empty()) return;
  saw_weight_ = true;
  const Measures weights(text);
  Cut(sample, weights.empty() ? std::string(text) : WithMeasures(kept, weights.Rest()), out);
}

// A window counts from the run's first event, whether or not that is kept.
void Cutter::StartWindow(const Event& event) {
  if (state_->window || IsTimelessSample(event)) return;
  state_->first_time = trace_.EnsureRun(state_->run).first_time.value_or(event.time);
  state_->window.emplace(trace_, cuts_.window, state_->first_time, cuts_.ByFrame() || !cuts_.frame_span.empty());
}

// A reader may skip such events, so nothing that is said about the trace may rest on them.
bool Cutter::OutsideWindow(const Event& event) const {
  return cuts_.window.Any() &&
         (event.time > cuts_.window.EndAfter(state_->first_time) ||
          (event.End() < cuts_.window.StartAfter(state_->first_time) && !LastsForever(event, trace_)));
}

void Cutter::Cut(const Event& event, std::string_view text, Batch& out) {
  if (!event.HasTime()) {
    KeepTimeless(event, text, out);
    return;
  }
  if (IsTimelessSample(event)) {
    // Such a sample is in no window, frame or span.
    if (cuts_.window.Any() || cuts_.ByFrame() || !names_.empty()) {
      ++trace_.notices["stack samples that have no time were left out by the cut"];
    } else if (threads_.empty() || threads_.Selects(event.Writer(), trace_)) {
      KeepTimeless(event, text, out);
    }
    return;
  }
  StartWindow(event);
  if (frame_span_ != StringId::kEmpty) {
    if (FrameClock::BeginsFrame(event)) return;
    if (event.kind == Kind::kSpan && event.name == frame_span_ && !event.Has(kClipped)) {
      Keep({.time = event.time,
            .value = event.value,
            .position = event.position,
            .track = event.Writer(),
            .name = event.name,
            .kind = Kind::kFrame},
           {}, out);
    }
  }
  Keep(event, text, out);
}

void Cutter::KeepTimeless(const Event& event, std::string_view text, Batch& out) {
  if (state_->window) {
    state_->window->AddTimeless(event, text, out);
  } else {
    out.Add(event, text);
  }
}

void Cutter::Keep(const Event& event, std::string_view text, Batch& out) {
  Event kept = event;
  if (FrameClock::BeginsFrame(event)) {
    const FrameClock::Tick tick = state_->clock.Advance(event);
    kept.id = state_->current_frames[Index(tick.process)] = tick.index + 1;
    if (event.Has(kOfGpu)) state_->with_gpu_frames.Intern(Index(tick.process));
    saw_frame_ = true;
  }
  if (!InChosenFrames(kept, text)) {
    if (event.kind == Kind::kCounter && LastsForever(event, trace_)) state_->capacities[Index(event.track)] = event;
    if (trace_.Info(event.track).role == Role::kThreadStates) state_->states[Index(event.Writer())] = event;
    return;
  }
  if (OutsideWindow(kept)) return;
  any_in_window_ = true;
  if (!Chosen(kept)) return;
  state_->window->Add(kept, text, out);
  if (FrameClock::BeginsFrame(event)) ResumeStates(event.time, out);
  if (event.kind != Kind::kCounter || state_->capacities.size() == 0) return;
  state_->capacities.ForEach([&](std::uint64_t, Event capacity) {
    capacity.time = event.time;
    state_->window->Add(capacity, {}, out);
  });
  state_->capacities.Clear();
}

// A thread is already in some state when the first chosen frame begins.
void Cutter::ResumeStates(std::int64_t time, Batch& out) {
  state_->states.ForEach([&](std::uint64_t, Event state) {
    if (state.End() <= time || !Chosen(state)) return;
    state.value = state.End() - time;
    state.time = time;
    state.flags |= kClipped;
    state_->window->Add(state, {}, out);
  });
  state_->states.Clear();
}

bool Cutter::InChosenFrames(const Event& event, std::string_view text) {
  if (!cuts_.ByFrame()) return true;
  const std::uint64_t* after_current = state_->current_frames.Find(Index(state_->clock.OwnerOf(event.track).process));
  if (after_current == nullptr) return false;
  const bool by_number =
      state_->with_gpu_frames.Find(Index(trace_.ProcessOf(event.track))) != DenseIndex<std::uint64_t>::kAbsent;
  const std::uint64_t frame =
      (by_number ? FrameOfPass(event, text, trace_) : std::nullopt).value_or(*after_current - 1);
  const bool closes_last = event.kind == Kind::kFrameMark && frame == cuts_.end_frame;
  return closes_last || (frame >= cuts_.first_frame.value_or(0) && frame < cuts_.end_frame.value_or(UINT64_MAX));
}

bool Cutter::Chosen(const Event& event) {
  if (FrameClock::BeginsFrame(event) || event.kind == Kind::kLoss) return true;
  if (trace_.Info(event.track).role == Role::kThreadStates)
    return threads_.empty() || threads_.Selects(event.Writer(), trace_);
  if ((event.kind == Kind::kSpan || event.kind == Kind::kGpuPass) && event.value < cuts_.min_duration) return false;
  // A series belongs to a process, not to the thread that wrote it.
  if (event.kind == Kind::kCounter)
    return ChosenByName(event) || LastsForever(event, trace_) || BreaksDomain(event, trace_);
  return (threads_.empty() || threads_.Selects(event.Writer(), trace_)) && ChosenByName(event);
}

bool Cutter::ChosenByName(const Event& event) {
  const bool excluded = !excluded_.empty() && excluded_.Selects(event, trace_);
  return (names_.empty() || names_.Selects(event, trace_)) && !excluded;
}

void Cutter::ReportUnusedCuts() {
  // A reader may skip all that lies outside a window. It then knows when the run began.
  const bool any_skipped = std::ranges::any_of(trace_.runs, [](const Run& run) { return run.first_time.has_value(); });
  if (!any_timed_came_ && !any_skipped) return;
  const std::size_t notices = trace_.notices.size();
  if (any_in_window_) {
    for (const Globs* globs : std::initializer_list<const Globs*>{&threads_, &names_, &excluded_})
      globs->ReportUnused(trace_);
  }
  if (!any_timed_kept_ && trace_.notices.size() == notices) trace_.notices.try_emplace("the cuts leave no events");
  if (cuts_.no_inline && !inline_folder_.any_folded())
    trace_.notices.try_emplace("has no stack frames marked as inlined for --no-inline to fold");
}

void Cutter::CheckWeightWasFound() {
  if (cuts_.weight.empty() || any_sample_kept_) return;
  if (saw_weight_) {
    trace_.notices.try_emplace(fmt::format("the cuts leave no samples of the type '{}'", cuts_.weight));
    return;
  }
  if (cuts_.window.Any()) {
    trace_.notices.try_emplace(fmt::format("has no samples of the type '{}' between --start and --end", cuts_.weight));
    return;
  }
  if (trace_.weights_left_out.empty()) {
    trace_.notices.try_emplace("has no stack samples for --weight to choose from");
    return;
  }
  std::vector<std::string_view> names;
  for (const MeasureId type : trace_.weights_left_out) names.emplace_back(trace_.measures[type].name);
  throw Error(
      fmt::format("has no samples of the type '{}'; give --weight one of: {}", cuts_.weight, fmt::join(names, ", ")));
}

void Cutter::CheckFramesWereFound() const {
  if (saw_frame_) return;
  if (!cuts_.frame_span.empty()) {
    throw Error(fmt::format("no span is named '{}'; give --frame-span a name that summarize shows", cuts_.frame_span));
  }
  if (cuts_.ByFrame()) throw Error("has no frames to cut by; name the span that is a frame with --frame-span");
}

}  // namespace ludus::trace
