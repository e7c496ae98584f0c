#include "libtrace/model/importer.hpp"

namespace ludus::trace {

void Importer::SetRun(std::uint32_t run) {
  if (run != run_) tracks_.clear();
  run_ = run;
}

void Importer::Import(Event& event, Batch& batch) {
  Import(event);
  if (!ImportMeasureTypes()) batch.SetText(event, std::string(ImportText(batch.TextOf(event))));
}

StringId Importer::CopyString(StringId id) { return strings_[Index(id)] = to_.strings.Intern(from_.strings[id]); }

TrackId Importer::CopyTrack(TrackId id) {
  if (id == TrackId::kNone) return tracks_[0] = id;
  const TrackKey& key = from_.Key(id);
  const std::string_view inner_origin = from_.strings[key.origin];
  std::string origin = origin_;
  origin.append(origin.empty() || inner_origin.empty() ? "" : ": ").append(inner_origin);
  const TrackId copy = to_.InternTrack({.kind = key.kind,
                                        .parent = Import(key.parent),
                                        .label = Import(key.label),
                                        .group = Import(key.group),
                                        .detail = Import(key.detail),
                                        .origin = to_.strings.Intern(origin),
                                        .run = run_});
  if (const TrackInfo& info = from_.Info(id); info != TrackInfo{}) {
    to_.Info(copy) = {Import(info.name), Import(info.unit), Import(info.capacity), info.behaviour, info.role};
  }
  return tracks_[Index(id)] = copy;
}

StackId Importer::Import(StackId id) {
  // A loop, because stacks can be deeper than ours.
  std::vector<StackId> unknown;
  for (; id != StackId::kNone && GrowTo(stacks_, Index(id)) == StackId::kNone; id = from_.Frame(id).caller) {
    unknown.push_back(id);
  }
  StackId copy = id == StackId::kNone ? id : stacks_[Index(id)];
  for (auto next = unknown.rbegin(); next != unknown.rend(); ++next) {
    const StackFrame& frame = from_.Frame(*next);
    copy = stacks_[Index(*next)] =
        to_.InternStack({copy, Import(frame.function), Import(frame.module), Import(frame.file), frame.line,
                         Import(frame.label), Import(frame.fields)});
  }
  return copy;
}

bool Importer::ImportMeasureTypes() {
  while (measures_.size() < from_.measures.size()) {
    const auto id = static_cast<MeasureId>(measures_.size());
    const MeasureType& type = from_.measures[id];
    if (measures_.emplace_back(to_.measures.Intern(type.kind, type.name, type.unit)) != id) same_measure_ids_ = false;
  }
  return same_measure_ids_;
}

std::string_view Importer::ImportText(std::string_view text) {
  const Measures measures(text);
  if (measures.empty() || ImportMeasureTypes()) return text;
  std::vector<Measure> list = measures.List();
  for (Measure& measure : list) measure.id = measures_[Index(measure.id)];
  return text_ = WithMeasures(list, measures.Rest());
}

}  // namespace ludus::trace
