// A capture is laid beside itself, so that the gate decides what its metrics are and how much of each matters.

#include <algorithm>
#include <cmath>
#include <csignal>

#include <fmt/format.h>

#include "libtrace/base/defects.hpp"
#include "libtrace/gate/benchmarks.hpp"
#include "libtrace/gate/comparison.hpp"
#include "libtrace/gate/statistics.hpp"
#include "libtrace/history/history.hpp"
#include "libtrace/history/segmentation.hpp"

namespace ludus::trace {
namespace {

// Linux lets a thread run for about this long before another gets its turn.
constexpr double kTimeSliceNs = 1e6;

// Empty if the run's figures can be trusted.
std::string FaultOf(const RunMetrics& metrics, const Rules& rules) {
  const Run& run = metrics.run;
  // These are how a recording is stopped.
  const std::int64_t signal = run.signal.value_or(SIGTERM);
  if (signal != SIGTERM && signal != SIGINT && signal != SIGHUP && signal != SIGKILL)
    return fmt::format("the program crashed with signal {}", signal);
  if (run.exit_code && run.exit_code != rules.expected_status)
    return fmt::format("the program exited with status {}; if that is expected, give --expect-status", *run.exit_code);
  if (!run.missing_traces.empty())
    return fmt::format("it lacks {}: {}", run.missing_traces[0].name, run.missing_traces[0].reason);
  for (const std::string& code : metrics.defects) {
    if (HarmOf(code) == Harm::kEventsLost) return fmt::format("it has lost events ({}); see ludus-prof validate", code);
  }
  return "";
}

Point PointOf(std::string source, const Run& run) {
  return {.source = std::move(source),
          .label = run.label,
          .tags = run.tags,
          .started_unix_ns = run.started_unix_ns,
          .command = run.command,
          .machine = run.machine,
          .settings = run.settings,
          .simulated = run.WasSimulated()};
}

// A pool has other members at each point. An ignored part is followed only to explain its total, and the total of the
// functions is needed to judge them.
bool IsFollowed(const Metric& metric, bool gates_functions) {
  if (metric.base.empty() || metric.role == MetricRole::kPool || metric.kind == MetricKind::kSpanTotal) return false;
  if (metric.kind == MetricKind::kFunction && !gates_functions) return false;
  return metric.Gated() || (metric.policy.limits.ignored && metric.role == MetricRole::kPart) ||
         (metric.kind == MetricKind::kFunction && metric.role == MetricRole::kTotal);
}

// Runs may differ in length, so a sum is taken for one frame, unless it is of a span that ran outside the frames.
Series SeriesOf(const Metric& metric, const MetricTable& table) {
  const Metric* typical = IsOfSpan(metric.kind) ? table.Of(metric.part, MetricKind::kSpanTypical) : nullptr;
  const bool outside_frames = typical != nullptr && typical->summed;
  const bool is_cost = metric.summed || metric.kind == MetricKind::kSpanTypical;
  Series series{.metric = metric, .per_frame = is_cost && !outside_frames && table.base_frames > 0};
  if (typical != nullptr) series.span = typical->name;
  const double scale = is_cost ? metric.weight / (series.per_frame ? table.Frames() : 1) : 1;
  series.observations.push_back({Median(metric.base) * scale, static_cast<float>(metric.policy.material * scale)});
  series.metric.sample_weight *= scale;
  for (const auto values : {&Metric::base, &Metric::head, &Metric::measured_head})
    series.metric.*values = std::vector<Number>();
  return series;
}

// A busy machine may interrupt or slow a span in most frames, and still in few of its calls. So a span is also timed by
// the faster half of its calls.
void AddTimesOfCalls(const Capture& capture, const MetricTable& table, std::vector<Series>& all) {
  std::vector<std::vector<double>> times(table.parts.size(), std::vector<double>(capture.size()));
  for (std::size_t run = 0; run < capture.size(); ++run) {
    for (std::size_t index = 0; index < capture[run].spans.size(); ++index) {
      const SpanFigures& span = capture[run].spans[index];
      times[table.spans.part_of[table.spans.places[run][index + 1]]][run] +=
          static_cast<double>(span.per_call.low_ns) * static_cast<double>(span.calls) * table.Frames() /
          static_cast<double>(std::max<std::uint64_t>(capture[run].frames, 1));
    }
  }
  std::vector<Series> by_calls;
  bool adds_anything = false;
  for (const Series& series : all) {
    const Metric* calls = table.Of(series.metric.part, MetricKind::kSpanCalls);
    if (series.metric.kind != MetricKind::kSpanTypical || calls == nullptr) continue;
    double time_ns = MiddleOf(times[series.metric.part]);
    // Calls that are so long that most are interrupted are timed better by the CPU time.
    if (const Metric* cpu = table.Of(series.metric.part, MetricKind::kSpanCpu))
      time_ns = std::min(time_ns, Median(cpu->base) * cpu->weight);
    adds_anything |= series.per_frame && Median(calls->base) >= 2 * series.metric.weight;
    Series& added = by_calls.emplace_back(series);
    added.metric.kind = MetricKind::kSpanSteady;
    added.observations[0].value = time_ns / (series.per_frame ? table.Frames() : 1);
    added.preemptible = time_ns >= kTimeSliceNs * Median(calls->base);
  }
  // The faster half of the frames or calls is free of other programs' turns only if each is shorter than a turn. Even
  // then a program can fall into step with the scheduler, so a time that is known better is never relied on.
  for (Series& series : all) {
    const Metric& metric = series.metric;
    if (metric.kind != MetricKind::kSpanTypical) continue;
    const Metric* calls = table.Of(metric.part, MetricKind::kSpanCalls);
    const double timings = series.per_frame   ? metric.weight / table.Frames()
                           : calls != nullptr ? Median(calls->base)
                                              : 1;
    series.preemptible = adds_anything || table.Of(metric.part, MetricKind::kSpanCpu) != nullptr ||
                         series.observations[0].value >= kTimeSliceNs * timings;
  }
  if (adds_anything) std::ranges::move(by_calls, std::back_inserter(all));
}

void NoteStretch(const MetricTable& table, Point& point) {
  const Metric* wall = table.OfProcess(kProcessWall);
  const Metric* cpu = table.OfProcess(kProcessCpu);
  const Metric* wait = table.OfProcess(kProcessWait);
  if (wall == nullptr || cpu == nullptr || Median(wall->base) <= 0 || Median(cpu->base) <= 0) return;
  point.wait_is_known = wait != nullptr;
  point.stretch =
      std::log(Median(wall->base) / (Median(cpu->base) + (wait != nullptr ? std::abs(Median(wait->base)) : 0)));
}

// Rules and --by path can split the spans of one name, which are then known by their paths.
void NameSplitSpansByPath(std::vector<Series>& all, bool by_path) {
  std::map<std::string, int> parts_named;
  for (const Series& series : all) parts_named[series.span] += series.metric.kind == MetricKind::kSpanTypical ? 1 : 0;
  for (Series& series : all) {
    Metric& metric = series.metric;
    if (metric.path.empty() || (!by_path && parts_named[series.span] < 2)) continue;
    metric.name = metric.path;
    series.span = metric.path.substr(0, metric.path.size() - (metric.counter.empty() ? 0 : metric.counter.size() + 1));
  }
}

}  // namespace

MeasuredPoint MeasurePoint(std::string source, Capture capture, const Rules& rules) {
  if (capture.empty()) return {{.source = std::move(source), .left_out = "it has no runs"}};
  MeasuredPoint measured{PointOf(std::move(source), capture.front().run)};
  const std::string first_fault = FaultOf(capture.front(), rules);
  std::erase_if(capture, [&](const RunMetrics& metrics) { return !FaultOf(metrics, rules).empty(); });
  if (capture.empty()) {
    measured.point.left_out = first_fault;
    return measured;
  }
  // As pairs, since a history measures its own noise and needs no allowance for the lack of that.
  Comparison itself{.table = {capture, capture, rules, false}};
  SetPolicies(itself, capture, capture, rules);
  itself.by_pairs = true;
  WeighAndPool(itself);
  const bool gates_functions = std::ranges::any_of(itself.table.metrics, [](const Metric& metric) {
    return metric.kind == MetricKind::kFunction && metric.Gated();
  });
  // A benchmark that fails may well look quicker.
  const std::map<std::string, std::string> failed = FailedBenchmarks(capture);
  for (const Metric& metric : itself.table.metrics) {
    if (!IsFollowed(metric, gates_functions) || (IsOfBenchmark(metric.kind) && failed.contains(metric.name))) continue;
    measured.series.push_back(SeriesOf(metric, itself.table));
    measured.series.back().simulated = measured.point.simulated;
  }
  AddTimesOfCalls(capture, itself.table, measured.series);
  NoteStretch(itself.table, measured.point);
  NameSplitSpansByPath(measured.series, rules.by_path);
  measured.point.frames = itself.table.base_frames;
  if (measured.series.empty()) {
    measured.point.left_out = !failed.empty()    ? "its benchmarks failed"
                              : rules.exact_only ? "nothing in it repeats exactly"
                                                 : "it has no metric that is gated";
  }
  measured.rule_warnings = std::move(itself.warnings);
  return measured;
}

}  // namespace ludus::trace
