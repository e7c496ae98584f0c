#include "libtrace/order/orderer.hpp"

#include <algorithm>
#include <utility>

#include "libtrace/base/limits.hpp"
#include "libtrace/order/journal.hpp"
#include "libtrace/order/pairer.hpp"
#include "libtrace/order/sorter.hpp"

namespace ludus::trace {

// Pairing needs begins and ends in time order, and ordering needs whole spans: two sorts, in general. But a thread
// writes its own events in order, so they are paired as they arrive, provisionally, and also noted in a journal. Only
// for a track that turns out to be disordered are they sorted and paired again, and its first results dropped.
class Orderer::RunSorter {
 public:
  RunSorter(const Trace& trace, std::uint32_t run, Resources resources)
      : trace_(trace), run_(run), resources_(resources), spans_(resources), pairer_(trace, spans_, kProvisional) {}

  void Add(const Batch& batch) {
    for (const Event& event : batch.events) {
      if (event.kind == Kind::kBegin || event.kind == Kind::kEnd) {
        AddHalf(event, batch);
      } else {
        spans_.Add(event, batch.TextOf(event));
      }
    }
  }

  void Finish() {
    pairer_.Finish();
    if (any_disordered_) PairDisorderedTracks();
  }

  bool Next(Batch& batch) {
    if (!spans_.Next(batch)) return false;
    batch.run = run_;
    batch.ordered = true;
    if (any_disordered_) {
      std::erase_if(batch.events, [&](const Event& event) { return event.Has(kProvisional) && Disordered(event); });
    }
    for (Event& event : batch.events) event.flags &= ~unsigned{kProvisional};
    return true;
  }

 private:
  struct TrackOrder {
    std::int64_t latest = INT64_MIN;
    bool disordered = false;
  };

  [[nodiscard]] bool Disordered(const Event& event) const { return tracks_[Index(event.track)].disordered; }

  [[gnu::always_inline]] void AddHalf(const Event& event, const Batch& batch) {
    TrackOrder& track = GrowTo(tracks_, Index(event.track));
    // Begins may also pile up only because their ends come much later in the file.
    if (track.disordered || event.time < track.latest || pairer_.OpenBytes() > resources_.memory / 8) [[unlikely]] {
      track.disordered = any_disordered_ = true;
      halves_.Add(event, batch.TextOf(event));
      return;
    }
    track.latest = event.time;
    journal_.Add(event, batch);
    pairer_.Add(event, batch);
  }

  void PairDisorderedTracks() {
    journal_.Replay([&](const Event& half, std::string_view text) {
      if (Disordered(half)) halves_.Add(half, text);
    });
    Pairer pairer(trace_, spans_, 0);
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
  Sorter spans_;
  Sorter halves_{{resources_.jobs, resources_.memory / 2}};  // Of disordered tracks.
  Pairer pairer_;
  Journal journal_;
};

Orderer::Orderer(Source& source, Trace& trace, Resources resources)
    : source_(source), trace_(trace), resources_(resources) {}

Orderer::~Orderer() = default;

bool Orderer::Pull() {
  if (!has_pending_ && !source_ended_) source_ended_ = !(has_pending_ = source_.Next(pending_));
  return has_pending_;
}

bool Orderer::Next(Batch& batch) {
  while (!sorter_ || !sorter_->Next(batch)) {
    sorter_.reset();
    if (!Pull()) return false;
    if (pending_.ordered) {
      std::swap(batch, pending_);
      has_pending_ = false;
      break;
    }
    const std::uint32_t run = pending_.run;
    sorter_ = std::make_unique<RunSorter>(trace_, run, resources_);
    for (; Pull() && pending_.run == run; has_pending_ = false) sorter_->Add(pending_);
    sorter_->Finish();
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
