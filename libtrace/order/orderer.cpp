#include "libtrace/order/orderer.hpp"

#include <algorithm>
#include <utility>

#include "libtrace/base/limits.hpp"
#include "libtrace/order/pairer.hpp"
#include "libtrace/order/sorter.hpp"

namespace ludus::trace {

namespace {

// True of what Order::kPerTrack lets come at any time.
bool OnlyMarksMoment(const Event& event) {
  constexpr unsigned kKinds = 1U << Index(Kind::kInstant) | 1U << Index(Kind::kFlowStart) |
                              1U << Index(Kind::kFlowStep) | 1U << Index(Kind::kFlowEnd) |
                              1U << Index(Kind::kMetadata) | 1U << Index(Kind::kOther);
  return (kKinds >> Index(event.kind) & 1U) != 0 && !event.Has(kOfGpu | kMeasuresInText);
}

}  // namespace

// Pairing needs begins and ends in time order, and ordering needs whole spans, so in general there are two sorts. But
// a thread writes its own events in order, so they are paired as they arrive, provisionally. Only if a track proves to
// be out of order are its begins and ends sorted and paired again, and its first results dropped.
class Orderer::RunSorter {
 public:
  RunSorter(const Trace& trace, std::uint32_t run, Resources resources)
      : trace_(trace), run_(run), resources_(resources), spans_(resources), pairer_(trace, spans_, true) {}

  [[nodiscard]] std::uint32_t run() const { return run_; }
  [[nodiscard]] bool finished() const { return finished_; }

  // Events that need no order go to `unsorted`, if it is given.
  [[gnu::flatten]] void Add(const Batch& batch, Batch* unsorted) {
    for (const Event& event : batch.events) {
      if (event.kind == Kind::kBegin || event.kind == Kind::kEnd) {
        AddHalf(event, batch);
      } else if (unsorted != nullptr && OnlyMarksMoment(event)) {
        unsorted->Add(event, batch.TextOf(event));
      } else {
        spans_.Add(event, batch.TextOf(event));
      }
    }
  }

  void Finish() {
    pairer_.Finish();
    if (any_disordered_) PairDisorderedTracks();
    finished_ = true;
  }

  bool Next(Batch& batch) {
    if (!spans_.Next(batch)) return false;
    if (any_disordered_) {
      std::erase_if(batch.events, [&](const Event& event) {
        return event.Has(Pairer::kProvisionalFlags) && Disordered(event.track);
      });
    }
    for (Event& event : batch.events) event.flags &= ~Pairer::kProvisionalFlags;
    return true;
  }

 private:
  struct TrackOrder {
    std::int64_t latest = INT64_MIN;
    bool disordered = false;
  };

  [[nodiscard]] bool Disordered(TrackId track) const { return tracks_[Index(track)].disordered; }

  [[gnu::always_inline]] void AddHalf(const Event& event, const Batch& batch) {
    TrackOrder& track = GrowTo(tracks_, Index(event.track));
    // Begins may also pile up only because their ends come much later in the file.
    if (track.disordered || event.time < track.latest || pairer_.OpenBytes() > resources_.memory / 8) [[unlikely]] {
      track.disordered = any_disordered_ = true;
      halves_.Add(event, batch.TextOf(event));
      return;
    }
    track.latest = event.time;
    pairer_.Add(event, batch);
  }

  void PairDisorderedTracks() {
    pairer_.Unpair([&](TrackId track) { return Disordered(track); }, halves_);
    Pairer pairer(trace_, spans_, false);
    for (Batch batch; halves_.Next(batch);) {
      for (const Event& event : batch.events) pairer.Add(event, batch);
      kOpenSpanLimit.Check(pairer.open_count());
    }
    pairer.Finish();
  }

  const Trace& trace_;
  std::uint32_t run_;
  Resources resources_;
  std::vector<TrackOrder> tracks_;
  bool any_disordered_ = false;
  bool finished_ = false;
  Sorter spans_;
  Sorter halves_{{resources_.jobs, resources_.memory / 2}};  // Of disordered tracks.
  Pairer pairer_;
};

Orderer::Orderer(Source& source, Trace& trace, Resources resources, Order order)
    : source_(source), trace_(trace), resources_(resources), order_(order) {}

Orderer::~Orderer() = default;

bool Orderer::Pull() {
  if (!has_pending_ && !source_ended_) source_ended_ = !(has_pending_ = source_.Next(pending_));
  return has_pending_;
}

bool Orderer::ReadRun(Batch& unsorted) {
  unsorted.Clear();
  unsorted.ordered = false;
  unsorted.earliest_to_come = INT64_MIN;
  for (; Pull() && pending_.run == sorter_->run(); has_pending_ = false) {
    if (unsorted.Full()) return true;
    sorter_->Add(pending_, order_ == Order::kPerTrack ? &unsorted : nullptr);
  }
  sorter_->Finish();
  return !unsorted.events.empty();
}

bool Orderer::Next(Batch& batch) {
  for (;;) {
    if (sorter_) {
      batch.run = sorter_->run();
      if (!sorter_->finished() && ReadRun(batch)) return true;
      batch.ordered = true;
      batch.earliest_to_come.reset();
      if (sorter_->Next(batch)) break;
      sorter_.reset();
    }
    if (!Pull()) return false;
    if (pending_.ordered) {
      std::swap(batch, pending_);
      has_pending_ = false;
      break;
    }
    sorter_ = std::make_unique<RunSorter>(trace_, pending_.run, resources_);
  }
  Inspect(batch);
  return true;
}

void Orderer::Inspect(Batch& batch) {
  if (std::exchange(clock_run_, batch.run) != batch.run || !clock_) clock_.emplace(trace_);
  bool any_unmatched = false;
  for (Event& event : batch.events) {
    if (event.kind == Kind::kSpan) continue;
    if (FrameClock::BeginsFrame(event)) {
      event.id = clock_->Advance(event).index + 1;
    } else if (event.kind == Kind::kEnd) {
      trace_.defects.Add(Defect::kUnmatchedEnd, trace_.OffsetOf(event), trace_.strings[event.name]);
      any_unmatched = true;
    } else if (event.kind == Kind::kUnfinished) {
      trace_.defects.Add(Defect::kUnfinished, trace_.OffsetOf(event), trace_.strings[event.name]);
    } else if (event.kind == Kind::kLoss) {
      trace_.defects.Add(Defect::kLoss, trace_.OffsetOf(event), trace_.strings[event.name],
                         static_cast<std::uint64_t>(event.value));
    }
  }
  if (any_unmatched) std::erase_if(batch.events, [](const Event& event) { return event.kind == Kind::kEnd; });
}

}  // namespace ludus::trace
