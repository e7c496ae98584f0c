#pragma once

#include <string>
#include <vector>

#include "libtrace/model/trace.hpp"

namespace ludus::trace {

// Moves events from one Trace to another, copying names, tracks and stacks on first use. Workers decode into traces of
// their own and import in file order, which is why ids do not depend on the number of workers; merge does the same
// with whole inputs.
class Importer {
 public:
  // A non-empty `origin` keeps these tracks apart from equal ones of other inputs.
  Importer(const Trace& from, Trace& to, std::string origin = {}) : from_(from), to_(to), origin_(std::move(origin)) {}

  // Tracks imported from now on belong to this run.
  void SetRun(std::uint32_t run);

  // From now on the one track becomes the other, which the caller has made.
  void Assign(TrackId from, TrackId to) { GrowTo(tracks_, Index(from), kUnknown<TrackId>) = to; }

  void Import(Event& event) {
    event.name = Import(event.name);
    event.category = Import(event.category);
    event.track = Import(event.track);
    if (event.thread != TrackId::kNone) event.thread = Import(event.thread);
    if (event.kind == Kind::kSample) event.value = Index(Import(event.Stack()));
  }

  // The same for an event of this batch, with its measures.
  void Import(Event& event, Batch& batch);

  StringId Import(StringId id) {
    const StringId known = GrowTo(strings_, Index(id), kUnknown<StringId>);
    return known != kUnknown<StringId> ? known : CopyString(id);
  }

  TrackId Import(TrackId id) {
    const TrackId known = GrowTo(tracks_, Index(id), kUnknown<TrackId>);
    return known != kUnknown<TrackId> ? known : CopyTrack(id);
  }

  StackId Import(StackId id);

  // Copies the types of measure, in their order. True if each has the same id in both traces, as it mostly has.
  bool ImportMeasureTypes();
  // An event's text, with the ids of its measures imported. It is valid until the next call.
  std::string_view ImportText(std::string_view text);

 private:
  template <class Id>
  static constexpr Id kUnknown = static_cast<Id>(UINT32_MAX);

  StringId CopyString(StringId id);
  TrackId CopyTrack(TrackId id);

  const Trace& from_;
  Trace& to_;
  std::string origin_;
  std::uint32_t run_ = 0;
  std::vector<StringId> strings_;
  std::vector<TrackId> tracks_;
  std::vector<StackId> stacks_;
  std::vector<MeasureId> measures_{MeasureId::kNone};
  bool same_measure_ids_ = true;
  std::string text_;
};

}  // namespace ludus::trace
