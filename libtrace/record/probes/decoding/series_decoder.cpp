#include "libtrace/record/probes/decoding/series_decoder.hpp"

#include <cmath>

#include <fmt/format.h>

#include "libtrace/model/well_known.hpp"
#include "ludus/profiling/gauges.hpp"

namespace ludus::trace {
namespace {

using probe::Word;
using profiling::GaugeBehaviour;
using profiling::GaugeValueKind;

// In the order of MemoryFigures.
constexpr std::array<std::string_view, probe::kDomainWords - 1> kFigures{
    kValidityFigure, "LiveRequestedBytes", "LiveBlocks", "PeakRequestedBytes", "AllocatedBytes",
    "FreedBytes",    "AllocationCount",    "FreeCount",  "FailureCount",       "RejectedCount"};

void AddSample(TrackId series, std::int64_t time, Number value, Batch& batch) {
  Event sample{.time = time, .track = series, .kind = Kind::kCounter};
  sample.SetValue(value);
  batch.Add(sample);
}

std::string_view UnitOf(GaugeValueKind kind) {
  switch (kind) {
    case GaugeValueKind::kCount: return "count";
    case GaugeValueKind::kBytes: return "bytes";
    case GaugeValueKind::kNanoseconds: return "ns";
    default: return "";
  }
}

}  // namespace

TrackId SeriesDecoder::CounterOf(StringId name) {
  TrackId& series = counters_[name];
  if (series == TrackId::kNone) DescribeByName(trace_, series = trace_.Series(process_.Track(), trace_.strings[name]));
  return series;
}

void SeriesDecoder::AddCounter(std::uint32_t site, std::int64_t time, Word value, Batch& batch) {
  AddSample(CounterOf(process_.names.Find(site).text), time, Number::Unsigned(value), batch);
}

bool SeriesDecoder::AddPlot(std::uint32_t id, std::span<const Word> payload, std::int64_t time, Batch& batch) {
  if (payload.size() != 2 || payload[1] > 1) return false;
  const StringId name = process_.names.Find(id).text;
  Gauge plot{CounterOf(name), true};
  if (const StringId* const unit = process_.names.FindPlotUnit(name)) trace_.Info(plot.series).unit = *unit;
  AddGauge(plot, payload[0], payload[1] != 0, time, batch);
  return true;
}

SeriesDecoder::Gauge& SeriesDecoder::GaugeOf(std::uint32_t stable_id) {
  Gauge& gauge = gauges_[stable_id];
  if (gauge.series != TrackId::kNone) return gauge;
  const ProbeNames::Gauge* const declared = process_.names.FindGauge(stable_id);
  if (declared == nullptr) return gauge = {trace_.Series(process_.Track(), fmt::format("gauge-0x{:04X}", stable_id))};
  const auto kind = static_cast<GaugeValueKind>(declared->definition.value_kind);
  const auto behaviour = static_cast<GaugeBehaviour>(declared->definition.behaviour);
  gauge = {trace_.Series(process_.Track(), trace_.strings[declared->name.text]), kind == GaugeValueKind::kSigned,
           behaviour == GaugeBehaviour::kCapacity};
  trace_.Info(gauge.series) = {.unit = trace_.strings.Intern(UnitOf(kind)),
                               .capacity = declared->name.detail,
                               .behaviour = gauge.is_capacity                          ? Behaviour::kCapacity
                                            : behaviour == GaugeBehaviour::kCumulative ? Behaviour::kCumulative
                                                                                       : Behaviour::kLevel};
  return gauge;
}

void SeriesDecoder::AddGauge(Gauge& gauge, Word bits, bool is_real, std::int64_t time, Batch& batch) {
  if (gauge.is_capacity && std::exchange(gauge.last, bits) == bits) return;
  if (is_real && !std::isfinite(std::bit_cast<double>(bits))) {
    batch.Add(process_.Loss(time, 1, "gauge values that are not finite"));
    return;
  }
  const Number integer = gauge.is_signed ? Number::Signed(static_cast<std::int64_t>(bits)) : Number::Unsigned(bits);
  AddSample(gauge.series, time, is_real ? Number{bits, NumberType::kReal} : integer, batch);
}

bool SeriesDecoder::AddGauges(std::span<const Word> payload, std::int64_t time, Batch& batch) {
  for (; payload.size() >= 2; payload = payload.subspan(2)) {
    const auto value = std::bit_cast<profiling::GaugeValue>(std::array{payload[0], payload[1]});
    if (value.Id > UINT16_MAX || value.IsReal > 1) return false;
    AddGauge(GaugeOf(value.Id), value.Bits, value.IsReal != 0, time, batch);
  }
  return payload.empty();
}

void SeriesDecoder::AddNewCapacities(std::int64_t time, Batch& batch) {
  for (const ProbeNames::Gauge& capacity : process_.names.TakeCapacities())
    AddGauge(GaugeOf(capacity.definition.number), capacity.definition.value, false, time, batch);
}

bool SeriesDecoder::AddMemory(std::span<const Word> payload, std::int64_t time, Batch& batch) {
  for (; payload.size() >= probe::kDomainWords; payload = payload.subspan(probe::kDomainWords)) {
    if (payload[0] == 0) continue;  // A domain that has been destroyed.
    const auto id = static_cast<std::uint32_t>(payload[0]);
    const StringId name = process_.names.Find(id).text;
    Domain& domain = domains_[name];
    const std::span<const Word> figures = payload.subspan(1, payload[1] == 0 ? kFigures.size() : 1);
    for (std::size_t figure = 0; figure < figures.size(); ++figure) {
      if (domain[figure] == TrackId::kNone) {
        std::string text(trace_.strings[name]);
        if (text == kHeapDomain && process_.run.manifest.accounts_heap) text = "own-heap";
        domain[figure] = trace_.Series(process_.Track(), std::string(kMemoryPrefix) + text, kFigures[figure]);
        DescribeByName(trace_, domain[figure]);
        process_.run.manifest.domains.try_emplace(text, id);
      }
      AddSample(domain[figure], time, Number::Unsigned(figures[figure]), batch);
    }
  }
  return payload.empty();
}

void SeriesDecoder::AddTallies(std::span<const Word> totals, bool whole_frame, std::int64_t time, Batch& batch) {
  const std::vector<StringId>& names = process_.names.tallies();
  for (std::size_t place = 0; place < std::min(totals.size(), names.size()); ++place) {
    Tally& tally = GrowTo(tallies_, place);
    const Word added = std::max(totals[place], tally.reported) - tally.reported;
    if (names[place] == StringId::kEmpty || (added == 0 && !whole_frame)) continue;
    if (tally.series == TrackId::kNone) {
      tally.series = trace_.Series(process_.Track(), trace_.strings[names[place]]);
      trace_.Info(tally.series).behaviour = Behaviour::kPerFrame;
    }
    tally.reported += added;
    AddSample(tally.series, time, Number::Unsigned(added), batch);
  }
}

}  // namespace ludus::trace
