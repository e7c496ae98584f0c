#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "libtrace/gate/rules.hpp"

// Many captures in order of time, reduced to one value of each metric for each capture.

namespace ludus::trace {

inline constexpr Limit kHistoryValueLimit{10'000'000, "values in a history",
                                          "give fewer captures, or fewer metrics with --match"};
inline constexpr Limit kHistoryMetricLimit{200'000, "metrics in a history", "choose some with --match"};

// One capture, with all its runs.
struct Point {
  std::string source{};
  std::optional<std::size_t> run{};  // Only where one file holds the whole history.
  std::string label{};
  std::map<std::string, std::string> tags{};
  std::optional<std::int64_t> started_unix_ns{};
  std::vector<std::string> command{};
  std::map<std::string, std::string> machine{};
  std::map<std::string, std::string> settings{};
  std::uint64_t frames = 0;
  // The logarithm of the run's wall time over its CPU time and its known waiting. Waiting for a CPU raises it.
  std::optional<double> stretch{};
  bool wait_is_known = false;
  bool simulated = false;
  std::string left_out{};  // Why none of its figures count.
};

struct Observation {
  double value = 0;
  float material = 0;  // The least change that matters at this point, in the unit of the value.
  std::uint32_t point = 0;
};

struct Series {
  Metric metric;       // What is measured, and its policy. It has no values.
  std::string span{};  // The span that it belongs to, if any.
  bool per_frame = false;
  bool simulated = false;
  bool preemptible = false;                 // A wall time that other programs' turns on its CPU may stretch.
  std::vector<Observation> observations{};  // In the order of the points.
};

struct History {
  std::vector<Point> points;
  std::vector<Series> series;
  std::vector<Unavailable> unreadable;  // Files, which are not among the points.
  std::vector<std::string> warnings;
};

// What one capture adds to a history. Each series has one observation.
struct MeasuredPoint {
  Point point;
  std::vector<Series> series{};
  std::vector<std::string> rule_warnings{};
};

// Of several runs it takes the median, without those that failed. Throws Error at a limit of the gate.
MeasuredPoint MeasurePoint(std::string source, Capture capture, const Rules& rules);

class HistoryBuilder {
 public:
  // Throws Error at a limit.
  void Add(MeasuredPoint measured);
  void AddUnreadable(std::string source, std::string reason);
  // Unless told to keep their order, it sorts the points by their start, if all have one. Throws Error if no point has
  // anything to follow.
  [[nodiscard]] History Take(bool keep_order);

 private:
  using Key = std::tuple<MetricKind, std::string, std::string, bool, bool>;

  void SortByStart();
  void JoinLoneBenchmarks();

  History history_;
  std::map<Key, std::size_t> known_;
  std::optional<std::vector<std::string>> rule_warnings_;  // Those that every point has had.
  std::size_t values_ = 0;
};

}  // namespace ludus::trace
