#include "libtrace/model/benchmarks.hpp"

#include <algorithm>
#include <array>

namespace ludus::trace {
namespace {

constexpr Limit kLackingLimit{10'000, "failed or skipped benchmarks"};

constexpr std::array<std::pair<std::string_view, std::optional<std::int64_t> BenchmarkResult::*>, 6> kResultCounts{{
    {"iterations", &BenchmarkResult::iterations},
    {"wall_ps", &BenchmarkResult::wall_ps},
    {"cpu_ps", &BenchmarkResult::cpu_ps},
    {"repetitions", &BenchmarkResult::repetitions},
    {"wall_deviation_ppm", &BenchmarkResult::wall_deviation_ppm},
    {"cpu_deviation_ppm", &BenchmarkResult::cpu_deviation_ppm},
}};

}  // namespace

BenchmarkResult BenchmarkResultOf(std::string_view event_text, const Trace& trace) {
  BenchmarkResult result;
  for (const Measure& measure : Measures(event_text)) {
    for (const auto& [name, count] : kResultCounts) {
      if (measure.value >= 0 && trace.measures[measure.id].name == name) result.*count = measure.value;
    }
  }
  return result;
}

BenchmarkLane::BenchmarkLane(Trace& trace)
    : trace_(trace), process_(trace.Process(0, "1")), lane_(trace.Thread(process_, "1")) {
  trace.EnsureRun(0);
  trace.Info(lane_) = {.name = trace.strings.Intern("benchmarks"), .role = Role::kBenchmarkLane};
}

void BenchmarkLane::NameProcess(std::string_view name) { trace_.Info(process_).name = trace_.strings.Intern(name); }

void BenchmarkLane::Add(std::string_view name, const BenchmarkResult& result, std::uint64_t position, Batch& batch) {
  kRepetitionLimit.Check(++count_);
  std::vector<Measure> measures;
  for (const auto& [key, count] : kResultCounts) {
    if (const std::optional<std::int64_t>& value = result.*count)
      measures.push_back({MeasureKind::kCount, trace_.measures.Intern(MeasureKind::kCount, key, "count"), *value});
  }
  const Int128 length_ns = Int128{result.wall_ps.value_or(0)} * result.iterations.value_or(1) / 1000;
  last_begin_ = end_;
  end_ = static_cast<std::int64_t>(std::min<Int128>(end_ + length_ns, INT64_MAX));
  batch.Add({.time = last_begin_,
             .value = end_ - last_begin_,
             .position = position,
             .track = lane_,
             .name = trace_.strings.Intern(name),
             .kind = Kind::kSpan},
            WithMeasures(measures, ""));
}

void BenchmarkLane::AddCounter(std::string_view name, std::string_view key, Number value, std::uint64_t position,
                               Batch& batch) {
  Event reading{
      .time = last_begin_, .position = position, .track = trace_.Series(process_, name, key), .kind = Kind::kCounter};
  reading.SetValue(value);
  batch.Add(reading);
}

void BenchmarkLane::AddLack(std::string_view name, std::string reason) {
  if (!lacking_.Intern(Index(trace_.strings.Intern(name))).added) return;
  kLackingLimit.Check(lacking_.size());
  trace_.runs[0].unavailable.push_back({std::string(kLackingBenchmark).append(name), std::move(reason)});
}

}  // namespace ludus::trace
