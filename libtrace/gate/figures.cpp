#include "libtrace/gate/figures.hpp"

#include <cmath>

#include <fmt/format.h>

#include "libtrace/gate/statistics.hpp"

namespace ludus::trace {
namespace {

Figure GpuTime(const std::string& name, const Histogram& durations, double per_frame) {
  const Typical typical = TypicalOf(durations);
  const Number time = Rounded(static_cast<double>(typical.low_ns) * per_frame);
  return {MetricKind::kGpuTime, name, "ns", time, false, typical.count, typical.spread};
}

Number PerFrame(Number sum, std::uint64_t count) {
  if (!sum.IsReal() && sum.Integer() % count == 0) return Number::Nearest(sum.Integer() / count);
  return Number::Real(sum.Approximate() / static_cast<double>(count));
}

}  // namespace

Typical TypicalOf(const Histogram& durations) {
  if (durations.count() == 0) return {};
  const std::int64_t median = durations.Percentile(50);
  const double low = durations.MeanOfRanks(0, (durations.count() + 1) / 2);
  const auto range = static_cast<double>(durations.Percentile(75) - durations.Percentile(25));
  return {durations.count(), low < static_cast<double>(median) ? std::llround(low) : median,
          median > 0 ? range / 2 / static_cast<double>(median) : 0, durations.min()};
}

std::set<std::string> CountedEvents(const Run& run) {
  std::set<std::string> events;
  const auto setting = run.settings.find("events");
  if (setting == run.settings.end()) return events;
  const std::string& names = setting->second;
  for (std::size_t start = 0, end = 0; start < names.size(); start = end + 1) {
    end = std::min(names.find(',', start), names.size());
    events.insert(names.substr(start, end - start));
  }
  return events;
}

void AddProcessFigures(const Run& run, std::vector<Figure>& figures) {
  const auto add = [&](std::string_view name, const char* unit, Int128 value) {
    figures.push_back({MetricKind::kProcess, std::string(name), unit, Number::Nearest(value)});
  };
  if (run.wall_ns) add(kProcessWall, "ns", *run.wall_ns);
  if (run.user_ns && run.system_ns) add(kProcessCpu, "ns", Int128{*run.user_ns} + *run.system_ns);
  if (run.peak_rss_bytes) add(kProcessMemory, "bytes", *run.peak_rss_bytes);
}

void AddFrameFigures(const Histogram& durations, std::vector<Figure>& figures) {
  if (durations.count() == 0) return;
  const Typical typical = TypicalOf(durations);
  for (const unsigned percent : {50U, 95U, 99U, 100U}) {
    figures.push_back({MetricKind::kFrame, percent == 100 ? "frame.max" : fmt::format("frame.p{}", percent), "ns",
                       Number::Signed(durations.Percentile(percent)), false, typical.count, typical.spread});
  }
}

void AddBenchmarkFigures(const BenchmarkTable& benchmarks, std::vector<Figure>& figures) {
  for (const BenchmarkRow& row : benchmarks.Rows()) {
    const auto add = [&](MetricKind kind, const std::optional<BenchmarkRow::Time>& time) {
      if (time)
        figures.push_back(
            {kind, row.name, "ns", Number::Real(time->median_ns), false, time->count, time->spread.value_or(0)});
    };
    add(MetricKind::kBenchmarkCpu, row.cpu);
    add(MetricKind::kBenchmarkWall, row.wall);
  }
}

void AddCounterFigures(const CounterTable& counters, const Run& run, std::vector<Figure>& figures) {
  const std::set<std::string> events = CountedEvents(run);
  for (const CounterTotals& totals : counters.totals()) {
    if (totals.role != Role::kNone) continue;  // The GPU's figures cover it.
    const auto add = [&](MetricKind kind, Number value) {
      if (std::isfinite(value.Approximate()))
        figures.push_back({kind, totals.name, totals.unit, value, totals.estimated});
    };
    switch (totals.behaviour) {
      case Behaviour::kLevel: add(MetricKind::kGauge, totals.max); break;
      case Behaviour::kCapacity: add(MetricKind::kCapacity, totals.max); break;
      case Behaviour::kPerFrame:
        add(MetricKind::kCounter, ParseNumber(fmt::format("{}", totals.sum)).value_or(Number::Real(totals.sum)));
        break;
      case Behaviour::kCumulative:
        if (totals.name == kProcessWait) {
          add(MetricKind::kProcess, totals.max);
        } else if (events.contains(totals.name)) {
          add(MetricKind::kEvent, totals.increase);
        } else {
          add(MetricKind::kCounter, totals.increase);
          add(MetricKind::kCounterEnd, totals.max);
        }
        break;
    }
  }
}

void AddGpuFigures(const GpuTable& gpu, std::uint64_t cpu_frames, std::vector<Figure>& figures) {
  // Where whole frames are not timed, the sum of the passes stands in, so that a new pass is seen.
  Figure whole{MetricKind::kGpuTime, std::string(kGpuFrameMetric), "ns", {}};
  const GpuFigures summary = gpu.Figures(cpu_frames).value_or(GpuFigures{});
  bool any_timed = false;
  for (const GpuFigures::Pass& pass : summary.passes) {
    const std::uint64_t frames = pass.frames > 0 ? pass.frames : std::max<std::uint64_t>(pass.count, 1);
    for (const auto& [what, sum] : pass.work)
      figures.push_back({MetricKind::kGpuWork, fmt::format("{}.{}", pass.name, what), "count", PerFrame(sum, frames)});
    const Histogram* const durations = gpu.DurationsOf(pass.name);
    if (durations == nullptr) continue;
    any_timed = true;
    const Figure& time = figures.emplace_back(
        GpuTime(pass.name, *durations, static_cast<double>(pass.count) / static_cast<double>(frames)));
    whole.value = whole.value + time.value;
    whole.samples = std::max(whole.samples, time.samples);
    whole.spread = std::max(whole.spread, time.spread);
  }
  if (gpu.frame_durations().count() > 0) whole = GpuTime(whole.name, gpu.frame_durations(), 1);
  if (gpu.frame_durations().count() > 0 || any_timed) figures.push_back(whole);
}

}  // namespace ludus::trace
