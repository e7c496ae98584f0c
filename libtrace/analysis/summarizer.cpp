#include "libtrace/analysis/summarizer.hpp"

#include <algorithm>

#include "libtrace/analysis/series/derived.hpp"
#include "libtrace/analysis/series/memory_domains.hpp"
#include "libtrace/model/gpu.hpp"

namespace ludus::trace {

Summarizer::Summarizer(Trace& trace, SummaryOptions options)
    : trace_(trace),
      options_(std::move(options)),
      grouping_(trace, options_.by),
      nester_(trace, *this),
      counters_(trace),
      gpu_(trace),
      frame_statistics_(trace, options_.frame_budget_ns),
      frames_(trace, [this](const Frame& frame) {
        frame_statistics_.Add(frame);
        if (options_.keep_frames) frame_log_.Add(frame);
        if (options_.on_frame) options_.on_frame(frame);
      }) {}

void Summarizer::BeginRun(std::uint32_t run) {
  frames_.BeginRun(run);
  run_first_ = INT64_MAX;
  run_last_ = INT64_MIN;
}

[[gnu::always_inline]] inline Summarizer::State Summarizer::Open(const Event& span, const State* parent,
                                                                 std::uint32_t lane) {
  const std::uint32_t group = grouping_.GroupOf(span, *batch_, parent != nullptr ? parent->group : Grouping::kNoGroup);
  spans_.Open(group, span, lane);
  if (span.text_size != 0) [[unlikely]] {
    if (const auto frame = FrameOfPass(span, batch_->TextOf(span), trace_))
      return {span.value, group, frames_.OpenPass(span, *frame)};
    span_counts_.Open(group, span, Measures(batch_->TextOf(span)), trace_.measures, lane);
  }
  return {span.value, group, frames_.OpenSpan(span)};
}

[[gnu::always_inline]] inline void Summarizer::Close(const State& state, std::int64_t self_ns) {
  spans_.Close(state.group, self_ns);
  frames_.CloseSpan(state.frame, state.group, state.duration, self_ns);
}

void Summarizer::Write(const Batch& batch) {
  batch_ = &batch;
  event_count_ += batch.events.size();
  for (const Event& event : batch.events) {
    if (!event.HasTime()) continue;
    if (!event.Has(kNoDuration)) {  // Such an event's time only gives its order.
      run_first_ = std::min(run_first_, event.time);
      run_last_ = std::max(run_last_, event.End());
    }
    if (event.kind == Kind::kSpan) [[likely]] {
      nester_.Add(event);
      if (IsGpuPass(event, trace_)) gpu_.Add(event, batch);
    } else {
      AddOther(event);
      gpu_.Add(event, batch);
    }
  }
}

void Summarizer::AddOther(const Event& event) {
  if (FrameClock::BeginsFrame(event)) {
    frames_.AddFrameEvent(event);
  } else if (event.kind == Kind::kCounter) {
    const CounterTable::Reading reading = counters_.Add(event);
    frames_.AddReading(event, reading, counters_.totals()[reading.series].behaviour);
  } else if (event.kind == Kind::kSample) {
    functions_.Add(event);
  } else if (event.kind == Kind::kUnfinished) {
    unfinished_.push_back(event);
    kUnfinishedLimit.Check(unfinished_.size());
  }
}

void Summarizer::EndRun(std::uint32_t /*run*/) {
  nester_.Flush();
  spans_.EndRun();
  span_counts_.EndRun();
  frames_.EndRun();
  if (run_first_ <= run_last_) duration_ns_ += Int128{run_last_} - run_first_;
}

std::vector<CounterRow> Summarizer::CounterRows() const {
  std::vector<CounterRow> rows;
  for (const CounterTotals& totals : counters_.totals()) {
    const auto series = static_cast<std::uint32_t>(rows.size());
    CounterRow& row = rows.emplace_back(CounterRow{totals});
    row.use = counters_.FullestUse(totals);
    if (totals.behaviour == Behaviour::kCumulative) row.rate_per_frame = frames_.RisePerFrame(series);
  }
  return rows;
}

FrameTable Summarizer::PerFrame(const Summary& summary) {
  FrameTable table{frame_log_, trace_};
  for (const SpanRow& row : summary.spans) table.groups.push_back({row.group, row.name});
  for (std::uint32_t series = 0; series < summary.counters.size(); ++series) {
    const CounterTotals& totals = summary.counters[series].totals;
    if (!frame_statistics_.HasReadings(series)) continue;
    table.series.push_back({series, {totals.name, totals.unit, totals.behaviour == Behaviour::kCumulative}});
  }
  return table;
}

Summary Summarizer::Result() const {
  Summary summary;
  summary.by = options_.by;
  summary.tree = options_.tree;
  summary.event_count = event_count_;
  summary.duration_ns = duration_ns_;
  for (const Run& run : trace_.runs) {
    for (const Run& recording : RecordingsIn(run)) summary.runs.push_back(recording);
    for (const Unavailable& item : run.unavailable) {
      if (std::count(summary.unavailable.begin(), summary.unavailable.end(), item) == 0)
        summary.unavailable.push_back(item);
    }
  }
  summary.spans =
      SpanRows(spans_, span_counts_, grouping_, options_.sort, options_.sort_count, options_.tree, options_.top);
  summary.count_names = span_counts_.names();
  summary.span_group_count = spans_.totals().size();
  for (const SpanTotals& totals : spans_.totals()) summary.all_self_ns += totals.self_ns;
  for (const Event& span : unfinished_) {
    summary.unfinished.push_back({std::string(trace_.strings[span.name]), trace_.TrackName(span.Writer()),
                                  trace_.runs[trace_.Key(span.track).run].Absolute(span.time),
                                  span.value > 0 ? std::optional(span.value) : std::nullopt});
  }
  summary.frames = frame_statistics_.Figures(grouping_, counters_);
  summary.gpu = gpu_.Figures(summary.frames ? summary.frames->count : 0);
  summary.memory = MemoryDomains(counters_, trace_);
  summary.counters = CounterRows();
  summary.derived = Derive(counters_, summary.runs);
  summary.functions = functions_.Figures(trace_, options_.sort, options_.tree, options_.top);
  summary.defects = trace_.defects.List();
  return summary;
}

}  // namespace ludus::trace
