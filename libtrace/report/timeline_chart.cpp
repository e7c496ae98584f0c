#include "libtrace/report/timeline_chart.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "libtrace/analysis/frames/explanation.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/model/well_known.hpp"
#include "libtrace/report/summary_tables.hpp"

namespace ludus::trace {
namespace {

using Lane = Timeline::Lane;
using Subject = Timeline::Subject;

// A chart's detail is the number of cells in a lane of frames. Other counts scale with it, up to these limits.
constexpr std::size_t kFullDetail = 4096;
constexpr std::size_t kMostFrameLanes = 4;
constexpr std::size_t kMostLanesDrawn = 200;
constexpr std::size_t kMostRunsMarked = 100;
constexpr std::size_t kSpansOfHitch = 6;  // On its own thread, and as many on the others.

class LaneWriter {
 public:
  LaneWriter(const Timeline& timeline, const Summary& summary) : timeline_(timeline), trace_(timeline.trace()) {
    for (const CounterRow& row : summary.counters) rows_[row.totals.name] = &row;
    for (const Lane& lane : timeline.lanes()) {
      if (lane.subject == Subject::kSeries) series_[{lane.name, trace_.ProcessOf(lane.track)}] = &lane;
    }
  }

  // The lanes that have values, highest rank first. A capacity has no lane: it is drawn in those that it bounds.
  [[nodiscard]] std::vector<const Lane*> Lanes(Subject subject) const {
    std::vector<const Lane*> lanes;
    std::set<const Lane*> capacities;
    for (const Lane& lane : timeline_.lanes()) {
      if (lane.subject != subject || lane.values.cells().empty()) continue;
      lanes.push_back(&lane);
      if (CapacityOf(lane) != &lane) capacities.insert(CapacityOf(lane));
    }
    std::erase_if(lanes, [&](const Lane* lane) { return capacities.contains(lane); });
    std::map<const Lane*, std::tuple<bool, double, bool>> ranks;
    for (const Lane* lane : lanes) ranks[lane] = RankOf(*lane);
    std::stable_sort(lanes.begin(), lanes.end(),
                     [&](const Lane* first, const Lane* second) { return ranks[first] > ranks[second]; });
    return lanes;
  }

  void Write(JsonWriter& json, const Lane& lane, std::size_t most_cells) {
    const TrackInfo& info = trace_.Info(lane.track);
    const bool of_series = lane.subject == Subject::kSeries;
    json.Field("name", ForChart(lane.name.empty() && lane.subject == Subject::kGpu ? "whole frame" : lane.name));
    json.Field("process", lane.shared ? ForChart(ProcessName(trace_, lane.track)) : "");
    json.Field("unit", of_series ? ForChart(trace_.strings[info.unit]) : "ns");
    json.Field("rate", of_series && info.behaviour == Behaviour::kCumulative);
    const auto row = of_series ? rows_.find(lane.name) : rows_.end();
    json.Field("estimated", row != rows_.end() && row->second->totals.estimated);
    WriteCells(json.Key("cells"), lane.values, most_cells);
    const Lane* capacity = CapacityOf(lane);
    WriteCells(json.Key("capacity"), capacity != nullptr ? capacity->values : Envelope{},
               std::min<std::size_t>(most_cells, 64));
    merged_ = merged_ || lane.values.cells().size() > most_cells ||
              std::any_of(lane.values.cells().begin(), lane.values.cells().end(),
                          [](const Envelope::Cell& cell) { return cell.count > 1; });
  }

  // Adds a note if the chart left lanes out. It could have had `lanes` of this subject, and it has `drawn`.
  void Note(Subject subject, std::size_t lanes, std::size_t drawn, std::string_view noun, Section& section) const {
    const auto followed = static_cast<std::uint64_t>(std::count_if(
        timeline_.lanes().begin(), timeline_.lanes().end(), [&](const Lane& lane) { return lane.subject == subject; }));
    if (const std::uint64_t hidden = lanes - drawn + timeline_.LanesWanted(subject) - followed; hidden > 0)
      section.notes.push_back(
          fmt::format("Not drawn, to keep this file small: {} more {}.", FormatCount(hidden), noun));
  }

  void NoteMerging(Section& section) const {
    if (merged_)
      section.notes.emplace_back(
          "Values that are close in time are merged, keeping the highest and the lowest. --start and --end give a part "
          "in more detail.");
  }

 private:
  [[nodiscard]] const Lane* CapacityOf(const Lane& lane) const {
    const TrackInfo& info = trace_.Info(lane.track);
    if (lane.subject != Subject::kSeries || info.capacity == StringId::kEmpty ||
        info.behaviour == Behaviour::kCumulative)
      return nullptr;
    const auto found = series_.find({trace_.strings[info.capacity], trace_.ProcessOf(lane.track)});
    return found != series_.end() ? found->second : nullptr;
  }

  // Series rank by whether they moved or are over half full, then by how full they are. Among equals, the details of
  // memory domains come last. GPU lanes rank by their time, after the whole frame.
  [[nodiscard]] std::tuple<bool, double, bool> RankOf(const Lane& lane) const {
    const std::vector<Envelope::Cell>& cells = lane.values.cells();
    if (lane.subject != Subject::kSeries) {
      double weight = 0;
      for (const Envelope::Cell& cell : cells) weight += (cell.low + cell.high) * static_cast<double>(cell.count);
      return {lane.name.empty(), lane.subject == Subject::kGpu ? weight : 0, false};
    }
    const auto row = rows_.find(lane.name);
    const bool moved = std::any_of(cells.begin(), cells.end(), [&](const Envelope::Cell& cell) {
      return cell.high != cells[0].low || cell.low != cell.high;
    });
    const bool is_detail = lane.name.starts_with(kMemoryPrefix) && !lane.name.ends_with(".ResidentBytes") &&
                           !lane.name.ends_with(".LiveBytes");
    const double share = row != rows_.end() ? row->second->PeakShare().value_or(-1) : -1;
    return {moved || share > 0.5, share, !is_detail};
  }

  static void WriteCells(JsonWriter& json, Envelope values, std::size_t most_cells) {
    values.ShrinkTo(most_cells);
    json.Open('[');
    std::uint64_t previous = 0;
    for (const Envelope::Cell& cell : values.cells()) {
      WriteRounded(json.Open('[').Value(cell.begin - previous).Value(cell.end - cell.begin), cell.high);
      if (cell.count > 1 || cell.mark > 0) json.Value(cell.mark);
      if (cell.count > 1) {
        WriteRounded(json, cell.low);
        WriteRounded(json, cell.last);
        json.Value(cell.count);
      }
      json.Close(']');
      previous = cell.begin;
    }
    json.Close(']');
  }

  const Timeline& timeline_;
  const Trace& trace_;
  std::map<std::string_view, const CounterRow*> rows_;
  std::map<std::pair<std::string_view, TrackId>, const Lane*> series_;
  bool merged_ = false;
};

// Returns how many lanes were written. They share the room, so less detail means fewer lanes.
std::size_t WriteLanes(JsonWriter& json, LaneWriter& writer, std::vector<const Lane*> lanes, std::size_t detail) {
  constexpr std::size_t kFewestCells = 24;
  lanes.resize(std::min({lanes.size(), kMostLanesDrawn, detail / 2}));
  const std::size_t cells = std::max(kFewestCells, detail * 8 / std::max<std::size_t>(lanes.size(), 8));
  json.Objects("lanes", lanes, [&](const Lane* lane) { writer.Write(json, *lane, cells); });
  return lanes.size();
}

struct ExplainedHitch {
  std::size_t lane;
  std::uint64_t position;
  std::size_t group_count;
  WorstFrame frame;
};

void WriteHitch(JsonWriter& json, const ExplainedHitch& explained) {
  const WorstFrame& frame = explained.frame;
  json.Field("lane", explained.lane).Field("begin", explained.position).Field("duration", frame.duration_ns);
  json.Field("run", frame.run).Field("index", std::to_string(frame.index));
  json.Field("more", explained.group_count - frame.spans.size()).Key("spans").Open('[');
  const auto write_row = [&](std::string_view name, std::int64_t ns, std::int64_t typical_ns, std::string_view thread) {
    json.Open('[').Value(ForChart(name)).Value(ns).Value(typical_ns).Value(ForChart(thread)).Close(']');
  };
  if (frame.outside) write_row(kOutsideSpans, frame.outside->ns, frame.outside->typical_ns, "");
  for (const WorstFrame::Growth& span : frame.spans)
    write_row(span.name, span.self_ns, span.typical_ns, span.elsewhere ? span.thread : "");
  json.Close(']').Key("states").Open('[');
  for (const auto& [name, part] : StatesOf(frame)) write_row(name, part.ns, part.typical_ns, "");
  json.Close(']').Field("thread", ForChart(frame.outside ? frame.thread : "")).Key("functions").Open('[');
  for (const WorstFrame::Function& function : frame.functions) json.Value(ForChart(SampledText(function)));
  json.Close(']').Key("gauges").Open('[');
  for (const WorstFrame::Pressure& gauge : frame.gauges) json.Value(ForChart(PressureText(gauge)));
  json.Close(']');
}

}  // namespace

void WriteAxis(JsonWriter& json, const Timeline& timeline) {
  const std::vector<std::uint64_t>& starts = timeline.run_starts();
  json.Field("length", timeline.length())
      .Field("runs", starts.size() <= kMostRunsMarked ? starts : std::vector<std::uint64_t>());
}

std::string ProcessName(const Trace& trace, TrackId track) {
  const TrackId process = trace.ProcessOf(track);
  const std::string_view origin = trace.strings[trace.Key(process).origin];
  return fmt::format("{}{}process {}", origin, origin.empty() ? "" : ", ", trace.TrackName(process));
}

std::optional<PageSection> TimelineSection(const Fold& fold, const Summary& summary) {
  const Timeline& timeline = fold.timeline();
  LaneWriter writer(timeline, summary);
  const std::vector<const Lane*> series = writer.Lanes(Subject::kSeries);
  std::vector<const Lane*> frames = writer.Lanes(Subject::kFrames);
  if (frames.empty() && series.empty()) return std::nullopt;
  const std::size_t frame_lanes = frames.size();
  frames.resize(std::min(frame_lanes, kMostFrameLanes));

  std::vector<ExplainedHitch> hitches;
  for (const Frame& frame : fold.spans().worst_frames()) {
    const std::optional<Timeline::Place> place = timeline.PlaceOf(frame);
    const auto lane = std::find(frames.begin(), frames.end(), place ? &timeline.lanes()[place->lane] : nullptr);
    if (lane == frames.end()) continue;
    hitches.push_back({static_cast<std::size_t>(lane - frames.begin()), place->position, frame.work.size(),
                       Explain(fold, frame, kSpansOfHitch)});
  }
  std::size_t drawn = 0;
  PageSection part{{"Timeline"}};
  part.chart = FitChart("timeline", kTimelineBytes, kFullDetail, [&](JsonWriter& json, std::size_t detail) {
    WriteAxis(json, timeline);
    json.Field("budget", summary.frames ? summary.frames->budget_ns : 0);
    json.Objects("frames", frames,
                 [&](const Lane* lane) { writer.Write(json, *lane, std::max<std::size_t>(detail, 2)); });
    while (hitches.size() > detail / 4) hitches.pop_back();
    json.Objects("hitches", hitches, [&](const ExplainedHitch& hitch) { WriteHitch(json, hitch); });
    drawn = WriteLanes(json, writer, series, detail);
  });
  writer.NoteMerging(part.section);
  if (summary.frames && hitches.size() < summary.frames->count && !hitches.empty())
    part.section.notes.push_back(fmt::format("Spans are kept for the slowest {}; --per-frame has them for all.",
                                             Plural(hitches.size(), "frame")));
  writer.Note(Subject::kFrames, frame_lanes, frames.size(), "processes' frames", part.section);
  writer.Note(Subject::kSeries, series.size(), drawn, "series; --match chooses some", part.section);
  return part;
}

void AddGpuChart(const Timeline& timeline, const Summary& summary, PageSection& part) {
  LaneWriter writer(timeline, summary);
  const std::vector<const Lane*> passes = writer.Lanes(Subject::kGpu);
  if (passes.empty()) return;
  std::size_t drawn = 0;
  part.chart = FitChart("timeline", kGpuBytes, kFullDetail, [&](JsonWriter& json, std::size_t detail) {
    WriteAxis(json, timeline);
    drawn = WriteLanes(json, writer, passes, detail);
  });
  writer.NoteMerging(part.section);
  writer.Note(Subject::kGpu, passes.size(), drawn, "passes", part.section);
}

}  // namespace ludus::trace
