#pragma once

#include <array>
#include <span>
#include <vector>

#include "libtrace/record/probes/decoding/probe_context.hpp"

namespace ludus::trace {

// Turns a probe's counters, gauge snapshots, memory domains and tallies into samples of series.
class SeriesDecoder {
 public:
  explicit SeriesDecoder(ProbedProcess& process) : process_(process), trace_(process.run.trace) {}

  void AddCounter(std::uint32_t site, std::int64_t time, probe::Word value, Batch& batch);
  // These three are false if the payload is not what it should be.
  bool AddPlot(std::uint32_t id, std::span<const probe::Word> payload, std::int64_t time, Batch& batch);
  bool AddGauges(std::span<const probe::Word> payload, std::int64_t time, Batch& batch);
  bool AddMemory(std::span<const probe::Word> payload, std::int64_t time, Batch& batch);
  void AddNewCapacities(std::int64_t time, Batch& batch);
  // What has been added to each tally since the last call. A whole frame has a sample even if that is nothing.
  void AddTallies(std::span<const probe::Word> totals, bool whole_frame, std::int64_t time, Batch& batch);

 private:
  struct Gauge {
    TrackId series{};
    bool is_signed = false;
    bool is_capacity = false;
    std::optional<probe::Word> last{};
  };
  struct Tally {
    TrackId series{};
    probe::Word reported = 0;
  };
  using Domain = std::array<TrackId, probe::kDomainWords - 1>;

  TrackId CounterOf(StringId name);
  Gauge& GaugeOf(std::uint32_t stable_id);
  void AddGauge(Gauge& gauge, probe::Word bits, bool is_real, std::int64_t time, Batch& batch);

  ProbedProcess& process_;
  Trace& trace_;
  DenseMap<StringId, TrackId> counters_;
  DenseMap<std::uint32_t, Gauge> gauges_;
  DenseMap<StringId, Domain> domains_;
  std::vector<Tally> tallies_;
};

}  // namespace ludus::trace
