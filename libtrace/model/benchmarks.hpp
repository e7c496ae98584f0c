#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "libtrace/base/limits.hpp"
#include "libtrace/model/trace.hpp"

// How a trace holds the results of a benchmark harness. Each repetition is a span with the benchmark's name, on a
// thread with the role kBenchmarkLane. The spans are laid end to end: their lengths are true, and their places are not.

namespace ludus::trace {

inline constexpr Limit kRepetitionLimit{2'000'000, "repetitions of benchmarks"};

// One repetition, or the harness's own summary of several. An iteration may take less than a nanosecond.
struct BenchmarkResult {
  std::optional<std::int64_t> iterations{};
  std::optional<std::int64_t> wall_ps{};  // Of one iteration.
  std::optional<std::int64_t> cpu_ps{};
  // Only of a summary. The standard deviations are in millionths of the mean.
  std::optional<std::int64_t> repetitions{};
  std::optional<std::int64_t> wall_deviation_ppm{};
  std::optional<std::int64_t> cpu_deviation_ppm{};
};

inline bool IsBenchmarkResult(const Event& event, const Trace& trace) {
  return event.kind == Kind::kSpan && trace.Info(event.track).role == Role::kBenchmarkLane;
}
BenchmarkResult BenchmarkResultOf(std::string_view event_text, const Trace& trace);

// A benchmark that failed or was skipped is among its run's `unavailable`, under its name with this in front.
inline constexpr std::string_view kLackingBenchmark = "the benchmark ";

// For a reader: adds results to the first run of a trace.
class BenchmarkLane {
 public:
  explicit BenchmarkLane(Trace& trace);

  void NameProcess(std::string_view name);
  void Add(std::string_view name, const BenchmarkResult& result, std::uint64_t position, Batch& batch);
  // A further figure of the result that was added last, as the series "NAME.KEY".
  void AddCounter(std::string_view name, std::string_view key, Number value, std::uint64_t position, Batch& batch);
  // Only the first reason for each benchmark is kept.
  void AddLack(std::string_view name, std::string reason);

 private:
  Trace& trace_;
  TrackId process_;
  TrackId lane_;
  DenseIndex<std::uint64_t> lacking_;
  std::int64_t last_begin_ = 0;
  std::int64_t end_ = 0;
  std::size_t count_ = 0;
};

}  // namespace ludus::trace
