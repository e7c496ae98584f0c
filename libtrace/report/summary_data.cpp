#include <array>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/report/csv.hpp"
#include "libtrace/report/engine_sections.hpp"
#include "libtrace/report/function_sections.hpp"
#include "libtrace/report/summary_report.hpp"

// The summary for programs: JSON, and CSV taken from it.

namespace ludus::trace {
namespace {

struct CsvTable {
  std::string_view name;
  std::string_view columns;
  std::string_view inner_key{};  // Where the rows are, if the report has an object under `name`.
};

constexpr std::array<CsvTable, 10> kCsvTables{{
    {"spans", "name,count,total_ns,outer_ns,self_ns,min_ns,max_ns,p50_ns,p95_ns,p99_ns"},
    {"counters", "name,unit,behaviour,count,first,last,min,max,rate_per_s,capacity,scaled"},
    {"frames", "count,mean_ns,p50_ns,p95_ns,p99_ns,max_ns,low_1_percent_ns,budget_ns,over_budget"},
    {"gpu", "name,kind,count,timed_count,total_ns,max_ns,per_frame_ns", "passes"},
    {"memory",
     "name,validity,live_bytes,live_blocks,peak_bytes,allocated_bytes_per_s,allocations_per_s,failures,rejected",
     "domains"},
    {"runs", "command,label,exit_code,signal,wall_ns,user_ns,system_ns,peak_rss_bytes"},
    {"functions", "name,self_samples,total_samples,module,file,line"},
    {"unfinished", "name,thread,begin_ns"},
    {"unavailable", "name,reason"},
    {"defects", "code,count,offset,message"},
}};

const CsvTable& CsvTableNamed(std::string_view name) {
  std::string choices;
  for (const CsvTable& table : kCsvTables) {
    if (table.name == name) return table;
    choices.append(choices.empty() ? "" : ", ").append(table.name);
  }
  throw Error(fmt::format("a summary has no table '{}'; choose from {}", name, choices));
}

void WriteSpread(JsonWriter& json, const std::optional<Spread>& spread) {
  const auto write = [&](std::string_view key, std::int64_t Spread::*figure) {
    json.Field(key, spread ? std::optional((*spread).*figure) : std::nullopt);
  };
  write("min_ns", &Spread::min_ns);
  write("max_ns", &Spread::max_ns);
  write("p50_ns", &Spread::p50_ns);
  write("p95_ns", &Spread::p95_ns);
  write("p99_ns", &Spread::p99_ns);
}

void WriteCounts(JsonWriter& json, const SpanRow& row, const std::vector<std::string>& names) {
  for (std::size_t index = 0; index < names.size(); ++index) {
    const SpanCount& count = row.counts[index];
    if (count.spans == 0) {
      json.Key(names[index]).Null();
      continue;
    }
    json.Key(names[index]).Object([&] {
      json.Field("total", count.total).Field("self", count.self).Field("spans", count.spans);
    });
  }
}

// Each count of the spans gives two more columns.
std::vector<CsvColumn> CountColumns(const std::vector<std::string>& names) {
  std::vector<CsvColumn> columns;
  for (const std::string& name : names) {
    for (const char* figure : {"total", "self"})
      columns.push_back(
          {fmt::format("{}:{}", figure, name), [&name, figure](JsonView row) { return row["counts"][name][figure]; }});
  }
  return columns;
}

void WriteSpans(JsonWriter& json, const Summary& summary) {
  json.Objects("spans", summary.spans, [&](const SpanRow& row) {
    json.Field("name", row.name).Field("count", row.count).Field("total_ns", row.total_ns);
    WriteSpread(json.Field("outer_ns", row.outer_ns).Field("self_ns", row.self_ns), row.spread);
    if (summary.by.field == GroupBy::Field::kPath) json.Field("depth", row.depth);
    if (row.clipped_count > 0) json.Field("clipped", row.clipped_count);
    if (!row.counts.empty()) json.Key("counts").Object([&] { WriteCounts(json, row, summary.count_names); });
  });
  json.Objects("unfinished", summary.unfinished, [&](const UnfinishedSpan& span) {
    json.Field("name", span.name).Field("thread", span.thread).Field("begin_ns", span.begin_ns);
  });
}

void WriteFrames(JsonWriter& json, const FrameFigures& frames) {
  const std::optional<FrameFigures::Times>& times = frames.times;
  json.Field("count", frames.count).Field("mean_ns", times ? std::optional(times->mean_ns) : std::nullopt);
  WriteSpread(json, times ? std::optional(times->spread) : std::nullopt);
  json.Field("low_1_percent_ns", times ? std::optional(times->slowest_percent_ns) : std::nullopt);
  json.Field("budget_ns", frames.budget_ns)
      .Field("over_budget", times ? std::optional(frames.over_budget) : std::nullopt);
  json.Objects("worst", frames.worst, [&](const WorstFrame& frame) {
    json.Field("run", frame.run)
        .Field("index", frame.index)
        .Field("begin_ns", frame.begin_ns)
        .Field("duration_ns", frame.duration_ns);
    if (!frame.origin.empty()) json.Field("origin", frame.origin);
    json.Objects("spans", frame.spans, [&](const WorstFrame::Growth& span) {
      json.Field("name", span.name).Field("self_ns", span.self_ns).Field("typical_ns", span.typical_ns);
      json.Field("grew_ns", span.self_ns - span.typical_ns);
    });
    json.Objects("gauges", frame.gauges, [&](const WorstFrame::Pressure& gauge) {
      json.Field("name", gauge.name)
          .Field("is_delta", gauge.is_rise)
          .Field("value", gauge.value)
          .Field("typical", gauge.typical);
    });
  });
}

void WriteCounter(JsonWriter& json, const CounterRow& row) {
  const CounterTotals& totals = row.totals;
  json.Field("name", totals.name).Field("unit", totals.unit.empty() ? std::nullopt : std::optional(totals.unit));
  json.Field("behaviour", ToString(totals.behaviour)).Field("count", totals.count);
  json.Field("first", totals.first).Field("last", totals.last).Field("min", totals.min).Field("max", totals.max);
  if (totals.behaviour == Behaviour::kCumulative) {
    json.Field("increase", totals.increase)
        .Field("rate_per_s", totals.RatePerSecond())
        .Field("rate_per_frame", row.rate_per_frame);
  }
  if (row.use) json.Field("capacity", row.use->capacity).Field("peak_share", row.PeakShare());
  json.Field("scaled", totals.estimated);
}

}  // namespace

std::string SummaryJson(const Summary& summary) {
  return JsonReport([&](JsonWriter& json) {
    json.Field("format", summary.format).Field("by", summary.by.ToString());
    json.Field("events", summary.event_count).Field("duration_ns", summary.duration_ns);
    json.Objects("runs", summary.runs, [&](const Run& run) { WriteOutcome(json, run); });
    WriteSpans(json, summary);
    const auto write_part = [&](std::string_view key, const auto& part, auto write) {
      part ? json.Key(key).Object([&] { write(json, *part); }) : json.Key(key).Null();
    };
    write_part("frames", summary.frames, WriteFrames);
    write_part("gpu", summary.gpu, WriteGpu);
    write_part("memory", summary.memory, WriteMemory);
    json.Objects("counters", summary.counters, [&](const CounterRow& row) { WriteCounter(json, row); });
    json.Objects("derived", summary.derived,
                 [&](const DerivedFigure& figure) { json.Field("name", figure.name).Field("value", figure.value); });
    WriteFunctions(json, summary.functions);
    json.Objects("unavailable", summary.unavailable,
                 [&](const Unavailable& item) { json.Field("name", item.name).Field("reason", item.reason); });
    WriteDefects(json, summary.defects);
  });
}

void CheckSummaryTable(std::string_view table) { CsvTableNamed(table); }

std::string SummaryCsv(const Summary& summary, std::string_view table) {
  if (table.empty() && summary.spans.empty() && summary.functions.samples > 0) table = "functions";
  if (table.empty()) table = summary.spans.empty() && !summary.counters.empty() ? "counters" : "spans";
  const std::string report = SummaryJson(summary);
  const CsvTable& layout = CsvTableNamed(table);
  const JsonView part = ParsedReport(report)[table];
  const JsonView rows = layout.inner_key.empty() ? part : part[layout.inner_key];
  return RenderCsv(rows.IsObject() ? std::vector{rows} : rows.Elements(), layout.columns,
                   table == "spans" ? CountColumns(summary.count_names) : std::vector<CsvColumn>());
}

}  // namespace ludus::trace
