#include "libtrace/analysis/summarizer.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "libtrace/analysis/frames/explanation.hpp"
#include "libtrace/analysis/series/derived.hpp"
#include "libtrace/analysis/series/memory_domains.hpp"

namespace ludus::trace {
namespace {

FoldOptions WithLog(const SummaryOptions& options, FrameLog& log) {
  FoldOptions fold = options.ForFold();
  if (options.keep_frames) fold.totals->partial.on_frame = [&log](const Frame& frame) { log.Add(frame); };
  return fold;
}

}  // namespace

FoldOptions SummaryOptions::ForFold() const {
  constexpr std::size_t kWorstFramesCharted = 300;
  return {.resources = resources,
          .totals = {{.by = by,
                      .frame_budget_ns = frame_budget_ns,
                      .partial = {.worst_frames = charts ? kWorstFramesCharted : kWorstFramesShown}}},
          .call_trees = charts ? std::optional(CallTreeOptions{}) : std::nullopt,
          .timeline = charts};
}

Summarizer::Summarizer(Trace& trace, SummaryOptions options, std::unique_ptr<FrameLog> log)
    : Fold(trace, &trace.defects, WithLog(options, *log)), options_(std::move(options)), frame_log_(std::move(log)) {}

std::optional<FrameFigures> Summarizer::Frames() const {
  if (frames().count() == 0) return std::nullopt;
  FrameFigures figures;
  figures.count = frames().count();
  figures.budget_ns = options_.frame_budget_ns;
  figures.over_budget = frames().over_budget();
  const Histogram& durations = frames().durations();
  if (const std::uint64_t timed = durations.count(); timed > 0) {
    const double slowest = durations.MeanOfRanks(timed - (timed + 99) / 100, timed);
    const bool is_max = timed <= 100 || slowest >= static_cast<double>(durations.max());
    figures.times = {durations.Mean(), SpreadOf(durations), is_max ? durations.max() : std::llround(slowest)};
  }
  for (const Frame& frame : spans().worst_frames()) {
    if (figures.worst.size() < kWorstFramesShown) figures.worst.push_back(Explain(*this, frame));
  }
  return figures;
}

std::vector<CounterRow> Summarizer::CounterRows() const {
  std::vector<CounterRow> rows;
  for (const CounterTotals& totals : counters().totals()) {
    const auto series = static_cast<std::uint32_t>(rows.size());
    CounterRow& row = rows.emplace_back(CounterRow{totals});
    row.use = counters().FullestUse(totals);
    if (totals.behaviour == Behaviour::kCumulative) row.rate_per_frame = RisePerFrame(series);
  }
  return rows;
}

FrameTable Summarizer::PerFrame(const Summary& summary) const {
  FrameTable table{*frame_log_, trace()};
  for (const SpanRow& row : summary.spans) table.groups.push_back({row.group, row.name});
  for (std::uint32_t series = 0; series < summary.counters.size(); ++series) {
    const CounterTotals& totals = summary.counters[series].totals;
    if (!frames().HasReadings(series)) continue;
    table.series.push_back({series, {totals.name, totals.unit, totals.behaviour == Behaviour::kCumulative}});
  }
  return table;
}

Summary Summarizer::Result() const {
  Summary summary;
  summary.by = options_.by;
  summary.tree = options_.tree;
  summary.leaders = options_.tree ? 0 : options_.leaders;
  summary.event_count = event_count();
  summary.duration_ns = duration_ns();
  for (const Run& run : trace().runs) {
    const std::vector<Run> recordings = RecordingsIn(run);
    summary.runs.insert(summary.runs.end(), recordings.begin(), recordings.end());
    if (recordings.empty() && !run.tags.empty()) summary.runs.push_back(run);
    for (const Unavailable& item : run.unavailable) {
      if (std::count(summary.unavailable.begin(), summary.unavailable.end(), item) == 0)
        summary.unavailable.push_back(item);
    }
  }
  if (saw_totals_lane()) {
    summary.unavailable.push_back(
        {"shares of clang's Total rows, named frames and sections",
         "they repeat time that the other spans have, so they come last and add to no total"});
  }
  if (groups().HasPooled()) {
    summary.unavailable.push_back(
        {fmt::format("rows after the first {}", groups().size() - 1),
         fmt::format("their spans are pooled as {}; to see them, {}", Grouping::kPooled, kCutIt)});
  }
  summary.spans = SpanRows(*this, options_.sort, options_.sort_count, options_.tree, options_.top, summary.leaders);
  summary.count_names = span_counts().names();
  summary.span_group_count = groups().size();
  for (std::uint32_t group = 0; group < groups().size(); ++group) {
    if (!RepeatsOthers(group)) summary.all_self_ns += spans().TotalsOf(group).self_ns;
  }
  for (const Event& span : unfinished()) {
    summary.unfinished.push_back({std::string(trace().strings[span.name]), trace().TrackName(span.Writer()),
                                  trace().runs[trace().Key(span.track).run].Absolute(span.time),
                                  span.value > 0 ? std::optional(span.value) : std::nullopt});
  }
  summary.frames = Frames();
  summary.gpu = gpu().Figures(summary.frames ? summary.frames->count : 0);
  summary.memory = MemoryDomains(counters(), trace());
  summary.counters = CounterRows();
  summary.derived = Derive(counters(), summary.runs);
  summary.functions = functions().Figures(trace(), options_.sort, options_.tree, options_.top, summary.leaders);
  summary.benchmarks = benchmarks().Rows();
  summary.threads = waits().Rows();
  summary.processes = processes().Rows();
  summary.defects = trace().defects.List();
  return summary;
}

}  // namespace ludus::trace
