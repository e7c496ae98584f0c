#include "libtrace/transform/cuts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "libtrace/base/error.hpp"
#include "libtrace/base/glob.hpp"
#include "libtrace/model/gpu.hpp"
#include "libtrace/model/well_known.hpp"

namespace ludus::trace {
namespace {

template <class Decide>
bool Remembered(std::vector<std::optional<bool>>& answers, std::uint32_t index, Decide decide) {
  std::optional<bool>& answer = GrowTo(answers, index);
  if (!answer) answer = decide();
  return *answer;
}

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
    return true;
  }
  if (ended_) {
    CheckFramesWereFound();
    CheckWeightWasFound();
    return false;
  }
  if (!state_) state_.emplace(RunState{incoming_.run, FrameClock(trace_)});
  batch.run = incoming_.run;
  for (const Event& event : incoming_.events) {
    if (event.kind == Kind::kSample && !cuts_.weight.empty()) {
      CutWeights(event, incoming_.TextOf(event), batch);
    } else {
      Cut(event, incoming_.TextOf(event), batch);
    }
  }
  has_incoming_ = false;
  return true;
}

void Cutter::CutWeights(const Event& sample, std::string_view text, Batch& out) {
  std::vector<Measure> kept;
  ForEachWeight(text, [&](const Measure& weight) {
    if (trace_.measures[weight.id].name == cuts_.weight) {
      kept.push_back(weight);
    } else {
      trace_.weights_left_out.insert(weight.id);
    }
  });
  if (kept.empty()) return StartWindow(sample);
  saw_weight_ = true;
  const Measures weights(text);
  Cut(sample, weights.empty() ? std::string(text) : WithMeasures(kept, weights.Rest()), out);
}

// A window counts from the run's first event, whether or not that is kept.
void Cutter::StartWindow(const Event& event) {
  if (state_->window || IsTimelessSample(event)) return;
  state_->window.emplace(trace_, cuts_.window, trace_.EnsureRun(state_->run).first_time.value_or(event.time));
}

void Cutter::Cut(const Event& event, std::string_view text, Batch& out) {
  if (!event.HasTime()) {
    out.Add(event, text);
    return;
  }
  if (IsTimelessSample(event)) {
    if (cuts_.window.Any() || cuts_.ByFrame()) {
      ++trace_.notices["stack samples that have no time were left out by the cut"];
    } else if (Chosen(event)) {
      out.Add(event, text);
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
    return;
  }
  if (!Chosen(kept)) return;
  state_->window->Add(kept, text, out);
  if (event.kind != Kind::kCounter || state_->capacities.size() == 0) return;
  state_->capacities.ForEach([&](std::uint64_t, Event capacity) {
    capacity.time = event.time;
    state_->window->Add(capacity, {}, out);
  });
  state_->capacities.Clear();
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
  if ((event.kind == Kind::kSpan || event.kind == Kind::kGpuPass) && event.value < cuts_.min_duration) return false;
  if (event.kind == Kind::kCounter) {  // A series belongs to a process, not to the thread that wrote it.
    const auto series_matches = [&] { return AnyGlobMatches(cuts_.names, trace_.TrackName(event.track)); };
    return cuts_.names.empty() || LastsForever(event, trace_) || BreaksDomain(event, trace_) ||
           Remembered(chosen_series_, Index(event.track), series_matches);
  }
  const TrackId thread = event.Writer();
  const auto thread_matches = [&] {
    return AnyGlobMatches(cuts_.threads, trace_.TrackName(thread)) ||
           AnyGlobMatches(cuts_.threads, trace_.strings[trace_.Key(thread).label]);
  };
  return (cuts_.threads.empty() || Remembered(chosen_threads_, Index(thread), thread_matches)) &&
         (cuts_.names.empty() || ChosenByName(event));
}

// A stack sample goes with the spans that were open on its thread.
bool Cutter::ChosenByName(const Event& event) {
  const auto name_matches = [&] { return AnyGlobMatches(cuts_.names, trace_.strings[event.name]); };
  const bool matches = Remembered(chosen_names_, Index(event.name), name_matches);
  if (!matches && event.kind != Kind::kSample) return false;
  const std::int64_t* const until = state_->matched_until.Find(Index(event.track));
  if (event.kind == Kind::kSpan || event.kind == Kind::kUnfinished) {
    const std::int64_t end = event.kind == Kind::kSpan ? event.End() : INT64_MAX;
    if (until == nullptr || end > *until) state_->matched_until[Index(event.track)] = end;
  }
  return matches || (until != nullptr && event.time < *until);
}

void Cutter::CheckWeightWasFound() {
  if (cuts_.weight.empty() || saw_weight_) return;
  if (trace_.weights_left_out.empty()) {
    trace_.notices["has no stack samples for --weight to choose from"] = 1;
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
