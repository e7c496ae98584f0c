#include "libtrace/analysis/series/counter_table.hpp"

#include <algorithm>

namespace ludus::trace {
namespace {

constexpr std::size_t kSketchCells = 48;

std::uint64_t Between(std::int64_t earlier, std::int64_t later) {
  return static_cast<std::uint64_t>(later) - static_cast<std::uint64_t>(earlier);
}

}  // namespace

void Sketch::AddLevel(std::uint64_t elapsed_ns, double level) {
  envelope_.Reach(elapsed_ns, kSketchCells);
  envelope_.Add(elapsed_ns, elapsed_ns, level);
}

void Sketch::AddRise(std::uint64_t elapsed_ns, double rise, double over_ns) {
  rates_ = true;
  envelope_.Reach(elapsed_ns, kSketchCells);
  envelope_.Add(elapsed_ns, elapsed_ns, rise, 0, over_ns / 1e9);
}

std::vector<double> Sketch::Values() const {
  std::vector<double> values;
  for (const Envelope::Cell& cell : envelope_.cells()) {
    if (cell.weight > 0) values.push_back(rates_ ? cell.sum / cell.weight : cell.high);
  }
  return values;
}

std::optional<double> CounterTotals::RatePerSecond() const {
  if (increase_ns <= 0) return std::nullopt;
  return increase.Approximate() * 1e9 / static_cast<double>(increase_ns);
}

std::uint32_t CounterTable::SeriesOf(TrackId track) {
  const auto [place, added] = by_name_.try_emplace(trace_.TrackName(track), totals_.size());
  if (added) {
    const TrackInfo& info = trace_.Info(track);
    totals_.push_back({.name = place->first,
                       .unit = std::string(trace_.strings[info.unit]),
                       .capacity_name = std::string(trace_.strings[info.capacity]),
                       .behaviour = info.behaviour,
                       .role = info.role});
  }
  return place->second;
}

CounterTable::Reading CounterTable::Add(const Event& sample) {
  const Number value = sample.Value();
  std::optional<TrackState>& track = GrowTo(tracks_, Index(sample.track));
  const bool has_previous = track.has_value();
  if (!track) track = {SeriesOf(sample.track), sample.time, sample.time, value, value};

  CounterTotals& totals = totals_[track->series];
  if (!has_previous) totals.tracks.push_back(sample.track);
  track->max = std::max(track->max, value);
  if (totals.count++ == 0) totals.first = totals.min = totals.max = value;
  totals.last = value;
  totals.min = std::min(totals.min, value);
  totals.max = std::max(totals.max, value);
  totals.sum += value.Approximate();
  totals.estimated |= sample.Has(kEstimated);

  Reading reading{track->series, std::nullopt};
  const std::uint64_t elapsed = Between(track->first_time, sample.time);
  if (totals.behaviour != Behaviour::kCumulative) {
    reading.amount = value;
    totals.sketch.AddLevel(elapsed, value.Approximate());
  } else if (has_previous && !(value < track->value)) {
    const std::uint64_t over_ns = Between(track->time, sample.time);
    reading.amount = value - track->value;
    totals.increase = totals.increase + *reading.amount;
    totals.increase_ns += over_ns;
    totals.sketch.AddRise(elapsed, reading.amount->Approximate(), static_cast<double>(over_ns));
  }
  track->time = sample.time;
  track->value = value;
  return reading;
}

std::optional<CounterTable::Use> CounterTable::FullestUse(const CounterTotals& series) const {
  const CounterTotals* bound = series.capacity_name.empty() ? nullptr : Find(series.capacity_name);
  if (bound == nullptr) return std::nullopt;
  std::map<TrackId, Number> capacities;
  for (const TrackId track : bound->tracks) capacities[trace_.ProcessOf(track)] = Last(track);
  std::optional<Use> fullest;
  for (const TrackId track : series.tracks) {
    const auto capacity = capacities.find(trace_.ProcessOf(track));
    if (capacity == capacities.end()) continue;
    const double room = capacity->second.Approximate();
    const Use use{capacity->second,
                  room > 0 ? std::optional(tracks_[Index(track)]->max.Approximate() / room) : std::nullopt};
    if (!fullest || use.peak_share > fullest->peak_share) fullest = use;
  }
  return fullest;
}

const CounterTotals* CounterTable::Find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : &totals_[found->second];
}

}  // namespace ludus::trace
