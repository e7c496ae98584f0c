#include "libtrace/report/summary_report.hpp"

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/model/well_known.hpp"
#include "libtrace/report/summary_tables.hpp"

namespace ludus::trace {
namespace {

// A table, and where the formats have it. JSON has the parts in the order of the list below.
struct SummaryPart {
  Table table;
  std::string_view key{};                  // In JSON; empty if JSON has the table inside another, or not at all.
  int section = 0;                         // Its place among the sections for people, or 0.
  std::pair<int, std::string_view> csv{};  // Its place among the choices of --table, or 0, and its name there.
};

std::vector<SummaryPart> PartsOf(const Summary& summary, std::size_t most_rows = SIZE_MAX) {
  const bool has_tree = !summary.functions.tree.empty();
  return {
      {.table = TabulateRuns(summary), .key = "runs", .csv = {6, "runs"}},
      {.table = TabulateSpans(summary), .key = "spans", .section = 1, .csv = {1, "spans"}},
      {.table = TabulateUnfinished(summary, most_rows), .key = "unfinished", .section = 10, .csv = {8, "unfinished"}},
      {.table = TabulateFrames(summary), .key = "frames", .csv = {3, "frames"}},
      {.table = TabulateWorstFrames(summary), .section = 2},
      {.table = TabulateGpu(summary), .key = "gpu"},
      {.table = TabulateGpuPasses(summary, most_rows), .section = 3, .csv = {4, "gpu"}},
      {.table = TabulateMemory(summary), .key = "memory"},
      {.table = TabulateMemoryDomains(summary, most_rows), .section = 7, .csv = {5, "memory"}},
      {.table = TabulateSeries(summary), .key = "counters", .csv = {2, "counters"}},
      {.table = TabulateSeriesForPeople(summary, true, most_rows), .section = 8},
      {.table = TabulateSeriesForPeople(summary, false, most_rows), .section = 9},
      {.table = TableOf(summary.derived).Add("name", &DerivedFigure::name).Add("value", &DerivedFigure::value),
       .key = "derived"},
      {.table = TabulateStacks(summary.functions), .key = "stacks"},
      {.table = TabulateWeight(summary.functions), .key = "weight"},
      {.table = TabulateOwners(summary), .key = "owners", .section = 4},
      {.table = TabulateFunctions(summary.functions, false),
       .key = "functions",
       .section = has_tree ? 0 : 4,
       .csv = {7, "functions"}},
      {.table = TabulateFunctions(summary.functions, true), .key = "function_tree", .section = has_tree ? 4 : 0},
      {.table = TabulateThreads(summary, most_rows), .key = "threads", .section = 6, .csv = {11, "threads"}},
      {.table = TabulateProcesses(summary), .key = "processes", .csv = {12, "processes"}},
      {.table = TabulateProcessesForPeople(summary, most_rows), .section = 5},
      {.table = TabulateBenchmarks(summary, most_rows), .key = "benchmarks", .section = 1, .csv = {13, "benchmarks"}},
      {.table = TabulateUnavailable(summary.unavailable),
       .key = "unavailable",
       .section = 11,
       .csv = {9, "unavailable"}},
      {.table = TabulateDefects(summary.defects), .key = "defects", .section = 12, .csv = {10, "defects"}},
  };
}

Table CsvTableNamed(const Summary& summary, std::string_view name) {
  std::multimap<int, std::string_view> names;
  for (const SummaryPart& part : PartsOf(summary)) {
    if (part.csv.first == 0) continue;
    if (part.csv.second == name) return part.table;
    names.insert(part.csv);
  }
  std::string choices;
  for (const auto& [place, choice] : names) AppendItem(choices, choice);
  throw Error(fmt::format("a summary has no table '{}'; choose from {}", name, choices));
}

Section Heading(const Summary& summary) {
  const std::string duration =
      summary.duration_ns > 0 ? " over " + FormatTime(static_cast<double>(summary.duration_ns)) : "";
  Section section{
      fmt::format("{}: {}, {}{}", summary.path, summary.format, Plural(summary.event_count, "event"), duration),
      RunLines(summary)};
  if (!summary.cuts.empty()) section.lines.insert(section.lines.begin(), "only a part of the trace: " + summary.cuts);
  if (summary.runs.empty()) return section;
  std::string machine;
  for (const auto& [key, value] : summary.runs.front().machine) AppendItem(machine, fmt::format("{} {}", key, value));
  if (!machine.empty()) section.lines.push_back(machine);
  return section;
}

}  // namespace

std::string SummaryJson(const Summary& summary) {
  return JsonReport([&](JsonWriter& json) {
    json.Field("format", summary.format).Field("by", summary.by.ToString());
    json.Field("events", summary.event_count).Field("duration_ns", summary.duration_ns);
    for (const SummaryPart& part : PartsOf(summary)) {
      if (!part.key.empty()) WriteJson(json.Key(part.key), part.table);
    }
  });
}

std::string SummaryCsv(const Summary& summary, std::string_view table) {
  if (table.empty() && summary.spans.empty() && !summary.benchmarks.empty()) table = "benchmarks";
  if (table.empty() && summary.spans.empty() && summary.functions.samples > 0) table = "functions";
  if (table.empty()) table = summary.spans.empty() && !summary.counters.empty() ? "counters" : "spans";
  return RenderCsv({CsvTableNamed(summary, table)});
}

void CheckSummaryTable(std::string_view table) { CsvTableNamed({}, table); }

Document SummaryDocument(const Summary& summary, std::size_t most_rows) {
  std::multimap<int, Section> sections;
  for (const SummaryPart& part : PartsOf(summary, most_rows)) {
    if (part.section != 0) sections.emplace(part.section, SectionOf(part.table));
  }
  Document document{Heading(summary)};
  for (auto& [place, section] : sections) {
    if (!section.lines.empty() || !section.table.rows.empty() || !section.notes.empty())
      document.push_back(std::move(section));
  }
  return document;
}

Document RecordingDocument(const Summary& summary, std::string title) {
  Section section{std::move(title), RunLines(summary)};
  std::string totals;
  for (const CounterRow& row : summary.counters) {
    if (row.totals.behaviour != Behaviour::kCumulative || row.totals.name.starts_with(kMemoryPrefix)) continue;
    AppendItem(totals, row.totals.name + ' ' + SeriesValueText(row.totals, row.totals.increase));
  }
  if (!totals.empty()) section.lines.push_back((summary.runs.size() > 1 ? "in all: " : "") + totals);
  if (summary.memory) {
    for (const MemoryFigures::Domain& domain : summary.memory->domains)
      section.lines.push_back(DomainLine(summary, domain));
  }
  for (const std::string& line : UnavailableLines(summary.unavailable))
    section.lines.push_back("not measured: " + line);
  return {section};
}

}  // namespace ludus::trace
