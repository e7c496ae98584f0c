#include "libtrace/analysis/frames/frame_tracker.hpp"

#include <algorithm>
#include <utility>

namespace ludus::trace {
namespace {

constexpr std::size_t kSpansInBundle = 2048;
// Enough to be worth waking a thread for, and few enough to stay in cache. An empty bundle weighs as much as a few
// spans.
constexpr std::size_t kSpansInSlice = 8192;
constexpr std::size_t kWeightOfBundle = 32;

}  // namespace

FrameTracker::FrameTracker(const Trace& trace, std::function<void(Frame&)> on_frame)
    : on_frame_(std::move(on_frame)), boundaries_(trace, [this](FrameBoundaries::Slot slot) { EndFrame(slot); }) {
  by_slot_.push_back(&NewBundle());  // For the spans that are in no frame.
}

SpanBundle& FrameTracker::NewBundle() {
  if (free_.empty()) free_.push_back(&bundles_.emplace_back());
  SpanBundle& bundle = *free_.back();
  free_.pop_back();
  bundle.spans.clear();
  bundle.waiting_for = 1;
  bundle.frame.whole = false;
  bundle.frame.work.clear();
  bundle.frame.placements.clear();
  bundle.frame.samples.Clear();
  bundle.frame.gauges.Clear();
  return bundle;
}

void FrameTracker::AddFrameEvent(const Event& event) {
  const FrameBoundaries::Slot slot = boundaries_.Add(event);
  SpanBundle* const bundle = GrowTo(by_slot_, slot) = &NewBundle();
  bundle->frame.thread = boundaries_[slot].thread;
}

void FrameTracker::EndFrame(FrameBoundaries::Slot slot) {
  SpanBundle& bundle = *std::exchange(by_slot_[slot], by_slot_[FrameBoundaries::kNoFrame]);
  static_cast<FrameBounds&>(bundle.frame) = boundaries_[slot];
  if (bundle.frame.whole) on_frame_(bundle.frame);
  if (--bundle.waiting_for == 0) return AddToSlice(bundle);
  // Where long spans keep many frames waiting, each keeps only its sums.
  constexpr std::size_t kManyBundles = 256;
  if (bundles_.size() - free_.size() < kManyBundles) return;
  Relieve(bundle);
  bundle.spans = {};
}

void FrameTracker::EndRun() {
  boundaries_.EndRun();
  Relieve(*by_slot_[FrameBoundaries::kNoFrame]);
}

[[gnu::noinline]] void FrameTracker::AddToSlice(SpanBundle& bundle) {
  slice_.push_back(&bundle);
  slice_weight_ += kWeightOfBundle + bundle.spans.size();
}

void FrameTracker::Relieve(SpanBundle& bundle) {
  if (&bundle != by_slot_[FrameBoundaries::kNoFrame])
    adder_.Store(adder_.Sum(bundle.frame.work, bundle.spans), bundle.spans, bundle.frame);
  SpanBundle& passed_on = NewBundle();
  passed_on.spans.swap(bundle.spans);
  AddToSlice(passed_on);
}

[[gnu::noinline]] void FrameTracker::RelieveIfLong(SpanBundle& bundle) {
  if (bundle.spans.size() >= std::max(kSpansInBundle, bundle.frame.work.size())) Relieve(bundle);
}

bool FrameTracker::SliceIsFull() const { return slice_weight_ >= kSpansInSlice; }

void FrameTracker::Recycle() {
  free_.insert(free_.end(), slice_.begin(), slice_.end());
  slice_.clear();
  slice_weight_ = 0;
}

void FrameTracker::AddReading(const Event& sample, const CounterTable::Reading& reading, Behaviour behaviour) {
  const FrameBoundaries::Slot slot = boundaries_.LatestOn(sample.track);
  if (slot == FrameBoundaries::kNoFrame || behaviour == Behaviour::kCapacity) return;
  const std::uint64_t index = boundaries_[slot].index;
  const std::optional<std::uint64_t> previous = std::exchange(GrowTo(sampled_in_, Index(sample.track)), index);
  if (!reading.amount) return;
  if (behaviour == Behaviour::kCumulative) {
    if (!previous || *previous > index) return;
    Rise& rise = GrowTo(rises_, reading.series);
    rise.amount += reading.amount->Approximate();
    rise.frames += static_cast<double>(index - *previous);
    // Part of this frame's rise cannot be told from that of the frames before it.
    std::optional<std::uint64_t>& unknown_in = GrowTo(rise_unknown_in_, Index(sample.track));
    if (index - *previous > 1) unknown_in = index;
    if (unknown_in == index) return;
  }
  Number& amount = by_slot_[slot]->frame.gauges[reading.series];
  amount = behaviour == Behaviour::kLevel ? *reading.amount : amount + *reading.amount;
}

void FrameTracker::AddStackSample(const Event& sample, std::string_view text, StringId function) {
  const FrameBoundaries::Slot slot = boundaries_.LatestOn(sample.track);
  const FrameBounds& bounds = boundaries_[slot];
  if (slot == FrameBoundaries::kNoFrame || sample.Writer() != bounds.thread || sample.Has(kNoDuration)) return;
  if (bounds.duration && Int128{sample.time} - bounds.begin > *bounds.duration) return;
  ForEachWeight(text, [&](const Measure& weight) {
    by_slot_[slot]->frame.samples[{Index(weight.id), Index(function)}] += weight.value;
  });
}

std::optional<double> FrameTracker::RisePerFrame(std::uint32_t series) const {
  if (series >= rises_.size() || rises_[series].frames == 0) return std::nullopt;
  return rises_[series].amount / rises_[series].frames;
}

}  // namespace ludus::trace
