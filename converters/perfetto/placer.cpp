#include "converters/perfetto/placer.hpp"

#include <utility>

namespace ludus::trace::perfetto {
namespace {

constexpr std::size_t kRecentFlows = 1U << 16U;
// Marks a waiting flow whose direction is to be found.
constexpr char kUndirected = '?';
// A sample whose track has not been described waits in both of its forms, with these ids, and one of them is kept.
constexpr std::uint64_t kIfAbsolute = 1;
constexpr std::uint64_t kIfIncremental = 2;

bool HasAsyncPhase(const Event& event) {
  return event.phase != 0 && std::string_view("benSTpF").find(event.phase) != std::string_view::npos;
}

}  // namespace

const Event* Placer::Add(Event event, std::string_view text, std::uint32_t number, Batch& batch) {
  TrackTable::Track& track = tracks_[number];
  // Once one event waits, so do those after it, to keep their order.
  track.waits = track.waits || !tracks_.Resolve(number, event.category, false);
  if (track.waits) {
    event.track = TrackId{number};
    waiting_.Add(event, text);
    return nullptr;
  }
  if (!Place(event, number)) return nullptr;
  batch.Add(event, text);
  return &batch.events.back();
}

void Placer::AddCounter(Event sample, Number total, std::string_view text, std::uint32_t number, Batch& batch) {
  if (!tracks_[number].described) {
    sample.id = kIfAbsolute;
    Add(sample, text, number, batch);
    sample.id = kIfIncremental;
  }
  if (sample.id == kIfIncremental || tracks_.IsIncremental(number)) sample.SetValue(total);
  Add(sample, text, number, batch);
}

void Placer::AddFlow(Event event, std::uint32_t number) {
  event.track = TrackId{number};
  event.phase = kUndirected;
  waiting_.Add(event, {});
}

bool Placer::AddWaiting(Batch& batch) {
  if (!waiting_.Next(woken_)) return false;
  for (Event event : woken_.events) {
    const std::uint32_t number = Index(event.track);
    TrackTable::Track& track = tracks_[number];
    if (!track.described && track.id == TrackId::kNone) track.is_counter = event.kind == Kind::kCounter;
    tracks_.Resolve(number, event.category, true);
    if (event.phase == kUndirected) Direct(event);
    if (Place(event, number)) batch.Add(event, woken_.TextOf(event));
  }
  return true;
}

void Placer::Direct(Event& flow) {
  flow.phase = 0;
  const std::uint8_t* under_way = flows_.Find(flow.id);
  if (under_way == nullptr) under_way = older_flows_.Find(flow.id);
  if (flow.kind == Kind::kFlowStep && (under_way == nullptr || *under_way == 0)) flow.kind = Kind::kFlowStart;
  flows_[flow.id] = flow.kind == Kind::kFlowEnd ? 0 : 1;
  if (flows_.size() == kRecentFlows) older_flows_ = std::exchange(flows_, {});
}

bool Placer::Place(Event& event, std::uint32_t number) {
  const TrackTable::Track& track = tracks_[number];
  if (event.kind == Kind::kCounter) return PlaceCounter(event, number);
  if (track.is_counter) {
    trace_.defects.Add(Defect::kBadEvent, trace_.OffsetOf(event), "an event on a counter's track");
    return false;
  }
  event.track = track.thread;
  if (HasAsyncPhase(event)) {
    PlaceLegacyAsync(event, event.track);
    return true;
  }
  const bool is_slice = event.kind >= Kind::kSpan && event.kind <= Kind::kInstant;
  if (event.track == track.id || !is_slice) return true;
  if (!trace_.Key(track.id).IsAsync()) {  // A process, whose slices nest with no thread's.
    event.track = trace_.InternTrack({.kind = TrackKind::kAsync, .parent = track.id, .run = run_});
  } else if (event.kind == Kind::kInstant && tracks_.Uuid(number) == 0) {
    return true;
  } else {
    event.track = track.id;
  }
  event.thread = track.thread;
  event.id = tracks_.Uuid(number);
  event.flags &= ~unsigned{kFlowIn | kFlowOut};
  if (event.kind == Kind::kInstant) event.phase = 'n';
  return true;
}

bool Placer::PlaceCounter(Event& sample, std::uint32_t number) {
  const TrackTable::Track& track = tracks_[number];
  if (std::exchange(sample.id, 0) == (tracks_.IsIncremental(number) ? kIfAbsolute : kIfIncremental)) return false;
  const std::optional<Number> value = tracks_.Scaled(number, sample.Value());
  if (!track.is_counter) {
    trace_.defects.Add(Defect::kBadEvent, trace_.OffsetOf(sample), "a counter sample on a track that is no counter");
    return false;
  }
  if (!value) {
    trace_.defects.Add(Defect::kBadCounter, trace_.OffsetOf(sample), trace_.TrackName(track.id));
    return false;
  }
  sample.SetValue(*value);
  sample.track = track.id;
  sample.thread = track.thread;
  return true;
}

// As Chrome JSON has them.
void Placer::PlaceLegacyAsync(Event& event, TrackId thread) {
  const bool by_name = event.phase != 'b' && event.phase != 'e' && event.phase != 'n';
  event.thread = thread;
  event.track = trace_.InternTrack({.kind = by_name ? TrackKind::kLegacyAsync : TrackKind::kAsync,
                                    .parent = event.Has(kLocalId) ? trace_.ProcessOf(thread) : TrackId::kNone,
                                    .group = event.category,
                                    .detail = by_name ? event.name : StringId::kEmpty,
                                    .run = run_});
  event.flags &= ~unsigned{kLocalId};
  if (event.kind == Kind::kBegin || event.kind == Kind::kEnd) event.phase = 0;
}

}  // namespace ludus::trace::perfetto
