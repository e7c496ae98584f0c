#include "libtrace/analysis/partial_result.hpp"

#include <algorithm>
#include <utility>

namespace ludus::trace {
namespace {

// The worst frames hold about this many rows of work and gauges, beyond the few frames that a summary always shows.
constexpr std::size_t kMostEntriesOfWorst = 300'000;

std::size_t EntriesOf(const Frame& frame) { return frame.work.size() + frame.gauges.size() + frame.samples.size(); }

std::uint64_t OriginAndGroup(StringId origin, std::uint32_t group) {
  return std::uint64_t{Index(origin)} << 32U | group;
}

template <class Item>
const Item& OrBlank(const Item* item) {
  static const Item blank;
  return item != nullptr ? *item : blank;
}

template <class Item>
const Item& OrBlank(const std::vector<Item>& items, std::uint32_t index) {
  return OrBlank(index < items.size() ? &items[index] : nullptr);
}

void MergeInto(GroupInFrames& ours, const GroupInFrames& theirs) {
  ours.self_ns.Merge(theirs.self_ns);
  ours.fewest_calls = std::min(ours.fewest_calls, theirs.fewest_calls);
  ours.most_calls = std::max(ours.most_calls, theirs.most_calls);
}

}  // namespace

std::int64_t OutsideSpansNs(const Frame& frame, std::span<const ClosedSpan> later) {
  // The self times of one thread do not overlap, so their sum fits.
  std::uint64_t inside_ns = 0;
  for (const Frame::Placement& placement : frame.placements) inside_ns += placement.own_thread_ns;
  for (const ClosedSpan& span : later)
    inside_ns += static_cast<std::uint64_t>(span.self_ns) * static_cast<std::uint64_t>(span.Track() == frame.thread);
  const auto duration_ns = static_cast<std::uint64_t>(frame.duration.value_or(0));
  return static_cast<std::int64_t>(duration_ns - std::min(inside_ns, duration_ns));
}

void PartialResult::Add(const Slice& slice, std::uint32_t group_count) {
  totals_.resize(group_count);
  if (options_.self_per_call) self_per_call_.resize(group_count);
  for (const SpanBundle* const bundle : slice) {
    AddSpans(bundle->spans);
    if (bundle->frame.whole) AddFrame(*bundle);
  }
}

void PartialResult::AddSpans(std::span<const ClosedSpan> spans) {
  SpanTotals* const by_group = totals_.data();
  for (const ClosedSpan& span : spans) {
    SpanTotals& totals = by_group[span.group];
    totals.self_ns += span.self_ns;
    if (!span.Has(kClipped)) [[likely]] {
      totals.durations.Add(span.duration_ns);
    } else {
      ++totals.clipped_count;
      totals.clipped_ns += span.duration_ns;
    }
  }
  if (!options_.self_per_call) return;
  for (const ClosedSpan& span : spans) {
    if (!span.Has(kClipped | kNoDuration)) self_per_call_[span.group].Add(span.self_ns);
  }
}

void PartialResult::AddFrame(const SpanBundle& bundle) {
  const std::span<const Frame::Work> work = adder_.Sum(bundle.frame.work, bundle.spans);
  const StringId origin = options_.frames_by_origin ? bundle.frame.origin : StringId::kEmpty;
  if (origin == StringId::kEmpty) in_frames_.resize(totals_.size());
  GroupInFrames* const by_group = in_frames_.data();
  for (const Frame::Work& row : work) {
    GroupInFrames& entry =
        origin == StringId::kEmpty ? by_group[row.group] : in_merged_frames_[OriginAndGroup(origin, row.group)];
    entry.self_ns.Add(row.self_ns);
    entry.fewest_calls = std::min(entry.fewest_calls, row.count);
    entry.most_calls = std::max(entry.most_calls, row.count);
  }
  if (options_.worst_frames > 0 && bundle.frame.duration) {
    FrameTimes& times = frame_times_[Index(origin)];
    const std::int64_t outside_ns = OutsideSpansNs(bundle.frame, bundle.spans);
    times.duration_ns.Add(*bundle.frame.duration);
    times.outside_spans_ns.Add(outside_ns);
    if (const std::optional<StateTimes>& states = bundle.frame.states) {
      for (std::size_t state = 0; state < states->ns.size(); ++state)
        times.in_state_ns.at(state).Add(static_cast<std::int64_t>(states->ns.at(state)));
    }
    times.thread_has_spans |= outside_ns < *bundle.frame.duration;
  }
  if (!options_.on_frame && !IsAmongWorst(bundle.frame)) return;
  Frame frame = bundle.frame;
  adder_.Store(work, bundle.spans, frame);
  if (options_.on_frame) options_.on_frame(frame);
  if (IsAmongWorst(frame)) AddToWorst(std::move(frame));
}

bool PartialResult::IsAmongWorst(const Frame& frame) const {
  if (!frame.duration || options_.worst_frames == 0) return false;
  const bool full = worst_.size() == options_.worst_frames ||
                    (worst_.size() >= kWorstFramesShown && worst_entries_ > kMostEntriesOfWorst);
  return !full || Slower(frame, worst_.back());
}

// The frame that passes the bound on entries is kept. That keeps every faster frame out, whatever order they come in.
void PartialResult::AddToWorst(Frame frame) {
  worst_entries_ += EntriesOf(frame);
  const auto place = std::ranges::upper_bound(worst_, frame, Slower);
  worst_.insert(place, std::move(frame));
  while (worst_.size() > options_.worst_frames ||
         (worst_.size() > kWorstFramesShown && worst_entries_ - EntriesOf(worst_.back()) > kMostEntriesOfWorst)) {
    worst_entries_ -= EntriesOf(worst_.back());
    worst_.pop_back();
  }
}

void PartialResult::Merge(PartialResult& other) {
  PartialResult theirs = std::exchange(other, PartialResult(options_));
  for (std::size_t group = 0; group < theirs.totals_.size(); ++group) {
    SpanTotals& totals = GrowTo(totals_, group);
    totals.self_ns += theirs.totals_[group].self_ns;
    totals.durations.Merge(theirs.totals_[group].durations);
    totals.clipped_ns += theirs.totals_[group].clipped_ns;
    totals.clipped_count += theirs.totals_[group].clipped_count;
  }
  for (std::size_t group = 0; group < theirs.self_per_call_.size(); ++group)
    GrowTo(self_per_call_, group).Merge(theirs.self_per_call_[group]);
  for (std::size_t group = 0; group < theirs.in_frames_.size(); ++group)
    MergeInto(GrowTo(in_frames_, group), theirs.in_frames_[group]);
  theirs.in_merged_frames_.ForEach(
      [&](std::uint64_t key, const GroupInFrames& entry) { MergeInto(in_merged_frames_[key], entry); });
  theirs.frame_times_.ForEach([&](std::uint64_t origin, const FrameTimes& times) {
    FrameTimes& ours = frame_times_[origin];
    ours.duration_ns.Merge(times.duration_ns);
    ours.outside_spans_ns.Merge(times.outside_spans_ns);
    for (std::size_t state = 0; state < times.in_state_ns.size(); ++state)
      ours.in_state_ns.at(state).Merge(times.in_state_ns.at(state));
    ours.thread_has_spans |= times.thread_has_spans;
  });
  for (Frame& frame : theirs.worst_) {
    if (IsAmongWorst(frame)) AddToWorst(std::move(frame));
  }
}

const SpanTotals& PartialResult::TotalsOf(std::uint32_t group) const { return OrBlank(totals_, group); }
const Histogram& PartialResult::SelfPerCall(std::uint32_t group) const { return OrBlank(self_per_call_, group); }

const FrameTimes& PartialResult::TimesOfFrames(StringId origin) const {
  return OrBlank(frame_times_.Find(Index(origin)));
}

const GroupInFrames& PartialResult::InFrames(std::uint32_t group, StringId origin) const {
  if (origin == StringId::kEmpty) return OrBlank(in_frames_, group);
  return OrBlank(in_merged_frames_.Find(OriginAndGroup(origin, group)));
}

}  // namespace ludus::trace
