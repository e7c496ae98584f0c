#include "libtrace/record/stacks/sample_writer.hpp"

#include <algorithm>

#include "libtrace/base/limits.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/io/clock.hpp"
#include "libtrace/model/stack_names.hpp"

namespace ludus::trace::stacks {
namespace {

// What waits is lost if the recorder is killed, so it waits long only for a map that is known to come at the end.
constexpr std::int64_t kLongestWaitNs = 5'000'000'000;
constexpr std::size_t kMostWaiting = 4U << 20U;
constexpr std::size_t kLateSamplesAtOnce = 10'000;
constexpr std::size_t kMostTroubledModules = 16;

}  // namespace

SampleWriter::SampleWriter(const Subject& subject, std::uint64_t cycles)
    : trace_(subject.trace), run_(subject.run), threads_(subject.threads) {
  if (cycles == 0) return;
  const Measure weight{MeasureKind::kWeight, trace_.measures.Intern(MeasureKind::kWeight, "cycles", "count"),
                       static_cast<std::int64_t>(cycles)};
  weight_ = WithMeasures({&weight, 1}, "");
}

void SampleWriter::Write(const StackBatch& stack_batch, bool is_last, Batch& batch) {
  for (Place* place : stack_batch.unnamed) {
    MakeFrames(*place);
    if (!place->nameless) NoteProblem(place->module, place->module.namer().Problem());
  }
  for (const StackBatch::Sample& taken : stack_batch.samples) {
    const WaitingSamples::Sample sample{taken.time, ThreadOf(taken), taken.ending, taken.weights, taken.of_heap};
    if (sample.time < run_.base_ns) continue;
    const auto places = std::span(stack_batch.places).subspan(taken.first_place, taken.end_place - taken.first_place);
    if (const auto nameless = std::ranges::find(places, true, &Place::nameless); nameless != places.end()) {
      waiting_[&(*nameless)->module].Add(sample, places);
    } else {
      Add(sample, places, batch);
    }
  }
  EndWaits(stack_batch, is_last);
}

void SampleWriter::EndWaits(const StackBatch& stack_batch, bool is_last) {
  std::size_t kept = 0;
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    auto& [module, samples] = *next;
    const bool has_ended = std::ranges::count(stack_batch.retired, module, &std::shared_ptr<Module>::get) > 0;
    const bool in_time = module->is_named_at_exit() || ClockNs() - samples.oldest_time() < kLongestWaitNs;
    const bool has_room = kept + samples.size() <= kMostWaiting;
    if (!is_last && !has_ended && in_time && has_room) {
      kept += samples.size();
      ++next;
      continue;
    }
    bool all_named = true;
    for (Place* place : samples.nameless()) {
      place->calls = module->namer().CallsAt(place->offset);
      MakeFrames(*place);
      all_named &= !place->nameless;
    }
    NoteProblem(*module, module->namer().Problem());
    if (!all_named)
      NoteProblem(*module, "the program's /tmp/perf-PID.map leaves out some of the code that it generated");
    late_.push_back(std::move(samples));
    next = waiting_.erase(next);
  }
}

bool SampleWriter::WriteLate(Batch& batch) {
  std::vector<Place*> places;
  for (std::size_t count = 0; count < kLateSamplesAtOnce && !late_.empty(); ++count) {
    const WaitingSamples::Sample sample = late_.front().Take(places);
    Add(sample, places, batch);
    if (late_.front().empty()) late_.pop_front();
  }
  return !late_.empty();
}

void SampleWriter::Add(const WaitingSamples::Sample& sample, std::span<Place* const> places, Batch& batch) {
  StackId stack = StackOf(places, sample.ending);
  // An allocation belongs to whoever said new, as it does to whoever called malloc.
  while (sample.of_heap && trace_.strings[trace_.Frame(stack).function].starts_with("operator new"))
    stack = trace_.Frame(stack).caller;
  batch.Add(
      {.time = std::min(sample.time - run_.base_ns, sample.of_heap ? run_.wall_ns.value_or(INT64_MAX) : INT64_MAX),
       .value = Index(stack),
       .track = sample.thread,
       .kind = Kind::kSample,
       .flags = sample.of_heap ? unsigned{kNoDuration} : 0U},
      sample.weights.empty() ? weight_ : sample.weights);
}

void SampleWriter::NoteProblem(const Module& module, std::string_view problem) {
  if (problem.empty() || troubled_modules_.size() > kMostTroubledModules) return;
  if (!troubled_modules_.insert(module.name()).second) return;
  const std::string where = troubled_modules_.size() > kMostTroubledModules ? "further modules" : module.name();
  run_.unavailable.push_back({ToValidUtf8("some names in " + where), ToValidUtf8(std::string(problem))});
}

void SampleWriter::MakeFrames(Place& place) {
  StringTable& strings = trace_.strings;
  const StringId module = strings.Intern(ToValidUtf8(place.module.name()));
  const bool crowded = kNameLimit.IsNear(strings.size()) || kNameBytesLimit.IsNear(strings.bytes());
  const bool has_inlining = place.module.name() != kKernel;
  place.frames.clear();
  place.nameless = place.module.Changes() && place.calls.front().function == kGeneratedCode;
  for (const Call& call : std::exchange(place.calls, {})) {
    if (crowded) return place.frames.push_back({.function = module, .module = module});
    place.frames.push_back({.function = strings.Intern(ToValidUtf8(call.function)),
                            .module = module,
                            .file = strings.Intern(ToValidUtf8(call.file)),
                            .line = call.line,
                            .fields = strings.Intern(place.frames.empty() || !has_inlining ? "" : kInlinedFrame)});
  }
}

StackId SampleWriter::StackOf(std::span<Place* const> places, Unwound ending) {
  const auto marked = [&](std::string_view why) {
    return trace_.InternStack({.function = trace_.strings.Intern(why)});
  };
  if (kStackLimit.IsNear(trace_.StackCount())) {
    const StackId caller = marked(kTooManyStacks);
    if (places.empty() || trace_.StackCount() > kStackLimit.most / 8 * 7) return caller;
    const StackFrame& leaf = places.front()->frames.back();
    return trace_.InternStack({caller, leaf.function, leaf.module, leaf.file});
  }
  StackId stack = ending == Unwound::kOutermost
                      ? StackId::kNone
                      : marked(ending == Unwound::kCutShort ? kStackCutShort : kCallerUnknown);
  for (std::size_t place = places.size(); place-- > 0;) {
    for (StackFrame frame : places[place]->frames) {
      frame.caller = stack;
      stack = trace_.InternStack(frame);
    }
  }
  return stack;
}

TrackId SampleWriter::ThreadOf(const StackBatch::Sample& sample) {
  if (sample.thread_name) threads_->Name(sample.pid, sample.tid, *sample.thread_name);
  return threads_->Of(sample.pid, sample.tid);
}

}  // namespace ludus::trace::stacks
