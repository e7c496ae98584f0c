#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libtrace/analysis/series/envelope.hpp"
#include "libtrace/model/trace.hpp"

namespace ludus::trace {

// The shape of a series over time in a few dozen cells of equal width, for a sparkline.
class Sketch {
 public:
  // Each cell keeps its highest level.
  void AddLevel(std::uint64_t elapsed_ns, double level);
  // Each cell keeps its mean rate per second.
  void AddRise(std::uint64_t elapsed_ns, double rise, double over_ns);

  // The cells that have a value, in order.
  [[nodiscard]] std::vector<double> Values() const;

 private:
  Envelope envelope_;
  bool rates_ = false;
};

// All the series of one name, from every process and run.
struct CounterTotals {
  std::string name;
  std::string unit;
  std::string capacity_name;
  Behaviour behaviour = Behaviour::kLevel;
  Role role = Role::kNone;
  bool estimated = false;
  std::uint64_t count = 0;
  Number first{}, last{}, min{}, max{};
  double sum = 0;
  // Of a cumulative series. A fall is a new baseline, so that step adds to neither.
  Number increase{};
  Int128 increase_ns = 0;
  Sketch sketch{};
  std::vector<TrackId> tracks{};  // One for each process and run.

  [[nodiscard]] std::optional<double> RatePerSecond() const;
};

class CounterTable {
 public:
  // A sample as a frame sees it: the reading, or for a cumulative series the rise since the sample before.
  struct Reading {
    std::uint32_t series;
    std::optional<Number> amount;
  };

  struct Use {
    Number capacity;
    std::optional<double> peak_share;
  };

  explicit CounterTable(const Trace& trace) : trace_(trace) {}

  Reading Add(const Event& sample);

  // By Reading::series.
  [[nodiscard]] const std::vector<CounterTotals>& totals() const { return totals_; }
  [[nodiscard]] const CounterTotals* Find(std::string_view name) const;

  // Of one of a series' tracks.
  [[nodiscard]] Number Last(TrackId track) const { return tracks_[Index(track)]->value; }
  // Each process has its own capacity: this is of the one that came nearest to it.
  [[nodiscard]] std::optional<Use> FullestUse(const CounterTotals& series) const;

 private:
  struct TrackState {
    std::uint32_t series;
    std::int64_t first_time;
    std::int64_t time;
    Number value;
    Number max;
  };

  std::uint32_t SeriesOf(TrackId track);

  const Trace& trace_;
  std::map<std::string, std::uint32_t, std::less<>> by_name_;
  std::vector<CounterTotals> totals_;
  std::vector<std::optional<TrackState>> tracks_;
};

}  // namespace ludus::trace
