#include "libtrace/analysis/timeline.hpp"

#include <algorithm>
#include <utility>

#include "libtrace/analysis/gpu/gpu_table.hpp"
#include "libtrace/model/gpu.hpp"

namespace ludus::trace {
namespace {

// These bound memory. They hold for each subject.
constexpr std::uint64_t kMostLanes = 10'000;
constexpr std::size_t kCellsShared = 1U << 17U;
constexpr std::size_t kFewestCells = 32;
constexpr std::size_t kMostCells = 4096;

// Leaves room for the difference of two values.
constexpr double kLargestDrawn = 1e300;

}  // namespace

void Timeline::BeginRun() {
  run_starts_.push_back(length_);
  run_first_.reset();
  run_last_ = INT64_MIN;
  feeds_.Clear();
}

void Timeline::Write(const Batch& batch) {
  for (const Event& event : batch.events) {
    if (!event.HasTime() || event.Has(kNoDuration)) continue;
    if (!run_first_) run_first_ = event.time;
    run_last_ = std::max(run_last_, event.End());
    if (event.kind == Kind::kCounter) {
      AddSample(event);
    } else if (IsGpuPass(event, trace_) && !event.Has(kClipped)) {
      AddPass(event);
    }
    const Role role = trace_.Info(event.track).role;
    if (event.kind == Kind::kSpan && role != Role::kTotalsLane && role != Role::kThreadStates &&
        role != Role::kBenchmarkLane)
      spans_.Add({Position(event.time), static_cast<std::uint64_t>(event.value), event.track, event.name});
  }
}

void Timeline::EndRun() { length_ = Position(run_last_); }

std::uint64_t Timeline::Position(std::int64_t time) const {
  const Int128 elapsed = std::max<Int128>(Int128{time} - run_first_.value_or(time), 0);
  return static_cast<std::uint64_t>(std::min<Int128>(run_starts_.back() + elapsed, UINT64_MAX));
}

std::uint32_t Timeline::LaneFor(Subject subject, std::string name, TrackId track) {
  std::uint64_t& wanted = wanted_.at(Index(subject));
  std::pair key{subject, std::move(name)};
  if (wanted >= kMostLanes && !by_name_.contains(key)) {
    ++wanted;
    return kNoLane;
  }
  LanesOfName& named = by_name_[key];
  if (std::exchange(named.run, run_starts_.size()) != run_starts_.size()) named.places.clear();
  const std::size_t place = named.places.try_emplace(trace_.ProcessOf(track), named.places.size()).first->second;
  if (place < named.lanes.size()) return named.lanes[place];
  if (++wanted > kMostLanes) return kNoLane;
  named.lanes.push_back(static_cast<std::uint32_t>(lanes_.size()));
  lanes_.push_back({subject, key.second, track, place > 0});
  lanes_[named.lanes.front()].shared = place > 0;
  fed_by_series_.push_back(false);
  return named.lanes.back();
}

void Timeline::AddValue(std::uint32_t lane, std::int64_t begin, std::int64_t end, double value, std::uint64_t mark) {
  Envelope& values = lanes_[lane].values;
  values.Add(Position(begin), Position(end), std::clamp(value, -kLargestDrawn, kLargestDrawn), mark);
  if (values.cells().size() > kFewestCells)
    values.ShrinkTo(
        std::clamp<std::size_t>(kCellsShared / LanesWanted(lanes_[lane].subject), kFewestCells, kMostCells));
}

void Timeline::AddSample(const Event& sample) {
  const TrackInfo& info = trace_.Info(sample.track);
  Feed& feed = feeds_[Index(sample.track)];
  if (!feed.lane) {
    const std::string_view name = info.role == Role::kGpuPassTime ? GpuTable::PassName(trace_.strings[info.name]) : "";
    feed.lane = info.role == Role::kNone ? LaneFor(Subject::kSeries, trace_.TrackName(sample.track), sample.track)
                                         : LaneFor(Subject::kGpu, std::string(name), sample.track);
    if (*feed.lane != kNoLane) fed_by_series_[*feed.lane] = true;
  }
  if (*feed.lane == kNoLane) return;
  const Number value = sample.Value();
  if (info.behaviour != Behaviour::kCumulative)
    return AddValue(*feed.lane, sample.time, sample.time, value.Approximate());
  // A fall is a new baseline. A rise that took no time is counted with the next.
  if (feed.value && !(value < *feed.value)) {
    if (sample.time == feed.time) return;
    const double seconds = static_cast<double>(Int128{sample.time} - feed.time) / 1e9;
    AddValue(*feed.lane, feed.time, sample.time, (value - *feed.value).Approximate() / seconds);
  }
  feed.value = value;
  feed.time = sample.time;
}

void Timeline::AddPass(const Event& pass) {
  Feed& feed = feeds_[(std::uint64_t{Index(pass.name)} + 1) << 32U | Index(pass.track)];
  if (!feed.lane)
    feed.lane = LaneFor(Subject::kGpu, std::string(GpuTable::PassName(trace_.strings[pass.name])), pass.track);
  if (*feed.lane != kNoLane && !fed_by_series_[*feed.lane])
    AddValue(*feed.lane, pass.time, pass.time, static_cast<double>(pass.value));
}

void Timeline::AddFrame(const Frame& frame) {
  if (!frame.duration) return;
  if (frame_lanes_.Find(Index(frame.process)) == nullptr) {
    const std::uint32_t lane = LaneFor(Subject::kFrames, "", frame.process);
    frame_lanes_[Index(frame.process)] = {lane, Int128{run_starts_.back()} - run_first_.value_or(frame.begin)};
  }
  const std::optional<Place> place = PlaceOf(frame);
  if (!place) return;
  AddValue(place->lane, frame.begin, frame.begin + *frame.duration, static_cast<double>(*frame.duration), frame.index);
  spans_.AddFrame(place->position, static_cast<std::uint64_t>(*frame.duration));
}

std::optional<Timeline::Place> Timeline::PlaceOf(const Frame& frame) const {
  const auto [lane, shift] = *frame_lanes_.Find(Index(frame.process));
  if (lane == kNoLane) return std::nullopt;
  return Place{lane, static_cast<std::uint64_t>(std::clamp<Int128>(shift + frame.begin, 0, UINT64_MAX))};
}

}  // namespace ludus::trace
