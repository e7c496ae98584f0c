#include "libtrace/record/stacks/sample_writer.hpp"

#include <algorithm>

#include "libtrace/io/clock.hpp"

namespace ludus::trace::stacks {
namespace {

// What waits is lost if the recorder is killed, so it waits long only for a map that is known to come at the end.
constexpr std::int64_t kLongestWaitNs = 5'000'000'000;
constexpr std::size_t kMostWaiting = 4U << 20U;
constexpr std::size_t kLateSamplesAtOnce = 10'000;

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
    maker_.MakeFrames(*place);
    if (!place->nameless) maker_.NoteProblem(place->module, place->module.namer().Problem());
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
      maker_.MakeFrames(*place);
      all_named &= !place->nameless;
    }
    maker_.NoteProblem(*module, module->namer().Problem());
    if (!all_named)
      maker_.NoteProblem(*module, "the program's /tmp/perf-PID.map leaves out some of the code that it generated");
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
  StackId stack = maker_.StackOf(places, sample.ending);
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

TrackId SampleWriter::ThreadOf(const StackBatch::Sample& sample) {
  if (sample.thread_name) threads_->NameFromSample(sample.pid, sample.tid, *sample.thread_name);
  return threads_->Of(sample.pid, sample.tid);
}

}  // namespace ludus::trace::stacks
