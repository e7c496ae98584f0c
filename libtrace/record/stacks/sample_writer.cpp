#include "libtrace/record/stacks/sample_writer.hpp"

#include "libtrace/base/limits.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/model/stack_names.hpp"

namespace ludus::trace::stacks {
namespace {

// Running into a limit would end the whole recording.
bool IsNear(const Limit& limit, std::size_t amount) { return amount > limit.most / 4 * 3; }

}  // namespace

SampleWriter::SampleWriter(Trace& trace, TrackId process, std::uint64_t cycles) : trace_(trace), process_(process) {
  if (cycles == 0) return;
  const Measure weight{MeasureKind::kWeight, trace.measures.Intern(MeasureKind::kWeight, "cycles", "count"),
                       static_cast<std::int64_t>(cycles)};
  weight_ = WithMeasures({&weight, 1}, "");
}

void SampleWriter::Write(const StackBatch& stack_batch, std::int64_t base_ns, Batch& batch) {
  for (Place* place : stack_batch.unnamed) MakeFrames(*place);
  for (const StackBatch::Sample& sample : stack_batch.samples) {
    const TrackId thread = ThreadOf(sample);
    if (sample.time < base_ns) continue;
    batch.Add({.time = sample.time - base_ns,
               .value = Index(StackOf(stack_batch, sample)),
               .track = thread,
               .kind = Kind::kSample},
              weight_);
  }
}

void SampleWriter::MakeFrames(Place& place) {
  StringTable& strings = trace_.strings;
  const StringId module = strings.Intern(ToValidUtf8(place.module.name()));
  const bool crowded = IsNear(kNameLimit, strings.size()) || IsNear(kNameBytesLimit, strings.bytes());
  place.frames.clear();
  for (const Call& call : std::exchange(place.calls, {})) {
    if (crowded) return place.frames.push_back({.function = module, .module = module});
    place.frames.push_back({.function = strings.Intern(ToValidUtf8(call.function)),
                            .module = module,
                            .file = strings.Intern(ToValidUtf8(call.file)),
                            .line = call.line});
  }
}

StackId SampleWriter::StackOf(const StackBatch& stack_batch, const StackBatch::Sample& sample) {
  const auto marked = [&](std::string_view why) {
    return trace_.InternStack({.function = trace_.strings.Intern(why)});
  };
  if (IsNear(kStackLimit, trace_.StackCount())) {
    const StackId caller = marked(kTooManyStacks);
    if (sample.first_place == sample.end_place || trace_.StackCount() > kStackLimit.most / 8 * 7) return caller;
    const StackFrame& leaf = stack_batch.places[sample.first_place]->frames.back();
    return trace_.InternStack({caller, leaf.function, leaf.module, leaf.file});
  }
  StackId stack = sample.ending == Unwound::kOutermost
                      ? StackId::kNone
                      : marked(sample.ending == Unwound::kCutShort ? kStackCutShort : kCallerUnknown);
  for (std::size_t place = sample.end_place; place-- > sample.first_place;) {
    for (StackFrame frame : stack_batch.places[place]->frames) {
      frame.caller = stack;
      stack = trace_.InternStack(frame);
    }
  }
  return stack;
}

TrackId SampleWriter::ThreadOf(const StackBatch::Sample& sample) {
  if (IsNear(kTrackLimit, trace_.TrackCount())) {
    const TrackId* const known = threads_.Find(std::uint64_t{Index(sample.pid)} << 32U | Index(sample.tid));
    return known != nullptr ? *known : trace_.Thread(process_, "others");
  }
  TrackId& thread = threads_[std::uint64_t{Index(sample.pid)} << 32U | Index(sample.tid)];
  if (thread == TrackId::kNone)
    thread =
        trace_.Thread(trace_.Process(trace_.Key(process_).run, std::to_string(sample.pid)), std::to_string(sample.tid));
  if (!sample.thread_name) return thread;
  const StringId name = trace_.strings.Intern(ToValidUtf8(*sample.thread_name));
  Name(thread, name);
  if (sample.tid == sample.pid) Name(trace_.ProcessOf(thread), name);
  return thread;
}

// The kernel's names are short, and give way to any other.
void SampleWriter::Name(TrackId track, StringId name) {
  StringId& given = GrowTo(given_names_, Index(track));
  if (trace_.Info(track).name == given) trace_.Info(track).name = given = name;
}

}  // namespace ludus::trace::stacks
