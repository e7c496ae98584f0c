#include "libtrace/record/probes/decoding/interval_decoder.hpp"

#include "libtrace/base/utf8.hpp"
#include "ludus/profiling/annotations.hpp"

namespace ludus::trace {
namespace {

using profiling::detail::IntervalEdge;

constexpr std::size_t kMostLanes = 1024;  // For frame sets, and as many for open sections.

}  // namespace

bool IntervalDecoder::Hold(std::span<const probe::Word> record, std::int64_t time) {
  const std::optional<RecordText> edge = RecordText::From(record.subspan(probe::kHeadWords));
  if (!edge || edge->kind > Index(IntervalEdge::kSectionEnd)) return false;
  held_.Add(time, {}, record, time);
  return true;
}

TrackId IntervalDecoder::NewTrack(std::string_view name) {
  const TrackId track = process_.MakeUpThread(name);
  if (track != TrackId::kNone) trace_.Info(track).role = Role::kTotalsLane;
  return track;
}

void IntervalDecoder::End(Lane& lane, std::int64_t time, unsigned flags, Batch& batch) const {
  if (const std::optional<std::int64_t> began = std::exchange(lane.began, std::nullopt))
    batch.Add(
        {.time = std::max(time, *began), .track = lane.track, .name = lane.name, .kind = Kind::kEnd, .flags = flags});
}

void IntervalDecoder::AddFrameEdge(const RecordText& edge, std::int64_t time, Batch& batch) {
  const std::string_view given = edge.text.substr(0, probe::kLongestName);
  auto found = frame_sets_.find(given);
  if (found == frame_sets_.end()) {
    const std::string name = ToValidUtf8(std::string(given));
    const TrackId track = frame_sets_.size() < kMostLanes ? NewTrack("frame: " + name) : TrackId::kNone;
    unplaced_ += track == TrackId::kNone ? 1 : 0;
    if (track == TrackId::kNone) return;
    const TrackId durations = trace_.Series(process_.Track(), "Frames/" + name);
    trace_.Info(durations).unit = trace_.strings.Intern("ns");
    found = frame_sets_.emplace(given, FrameSet{{track, trace_.Info(track).name}, durations}).first;
  }
  FrameSet& set = found->second;
  Lane& lane = set.lane;
  std::optional<std::int64_t> began;
  if (edge.kind == Index(IntervalEdge::kFrameMark)) {
    began = std::exchange(set.last_mark, time);
    if (began && *began <= time)
      batch.Add({.time = *began, .value = time - *began, .track = lane.track, .name = lane.name, .kind = Kind::kSpan});
  } else if (edge.kind == Index(IntervalEdge::kFrameEnd)) {
    began = lane.began;
    End(lane, time, 0, batch);
  } else {
    End(lane, time, kAbandons, batch);
    lane.began = time;
    batch.Add({.time = time, .track = lane.track, .name = lane.name, .kind = Kind::kBegin});
  }
  if (!began || *began > time) return;
  // At its start, so that it stands out in the main frame in which it was slow.
  Event duration{.time = *began, .track = set.durations, .kind = Kind::kCounter};
  duration.SetValue(Number::Signed(time - *began));
  batch.Add(duration);
}

void IntervalDecoder::StartSection(const RecordText& edge, std::int64_t time, Batch& batch) {
  if (spare_tracks_.empty() && open_sections_.size() < kMostLanes) {
    if (const TrackId track = NewTrack("sections"); track != TrackId::kNone) spare_tracks_.push_back(track);
  }
  if (spare_tracks_.empty() || open_sections_.contains(edge.value)) {
    ++unplaced_;
    return;
  }
  const auto name = process_.run.run_time_names.Intern("section: " + std::string(edge.text), trace_.strings);
  const Lane lane{spare_tracks_.back(), name ? *name : trace_.strings.Intern("section"), time};
  spare_tracks_.pop_back();
  open_sections_[edge.value] = lane;
  batch.Add({.time = time, .track = lane.track, .name = lane.name, .kind = Kind::kBegin},
            name ? "" : "\"name\":" + Quoted(ToValidUtf8(std::string(edge.text))));
}

void IntervalDecoder::Settle(std::int64_t whole_until, Batch& batch) {
  held_.Release(whole_until, [&](std::monostate, probe::Head, std::int64_t time, std::span<const probe::Word> payload) {
    const RecordText edge = RecordText::From(payload).value_or(RecordText{});
    if (edge.kind == Index(IntervalEdge::kSectionStart)) return StartSection(edge, time, batch);
    if (edge.kind != Index(IntervalEdge::kSectionEnd)) return AddFrameEdge(edge, time, batch);
    if (auto section = open_sections_.extract(edge.value)) {
      End(section.mapped(), time, 0, batch);
      spare_tracks_.push_back(section.mapped().track);
    }
  });
}

void IntervalDecoder::AbandonOpenSpans(std::int64_t time, Batch& batch) {
  Settle(INT64_MAX, batch);
  for (auto& [name, set] : frame_sets_) End(set.lane, time, kAbandons, batch);
  for (auto& [number, lane] : open_sections_) End(lane, time, kAbandons, batch);
}

}  // namespace ludus::trace
