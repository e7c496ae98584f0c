#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "libtrace/base/units.hpp"
#include "libtrace/model/span_counts.hpp"
#include "libtrace/model/well_known.hpp"
#include "libtrace/report/engine_sections.hpp"
#include "libtrace/report/function_sections.hpp"
#include "libtrace/report/run_lines.hpp"
#include "libtrace/report/summary_report.hpp"

// The summary for people.

namespace ludus::trace {
namespace {

std::string Time(Int128 nanoseconds) { return FormatTime(static_cast<double>(nanoseconds)); }

std::string Share(Int128 part, Int128 whole) {
  return whole > 0 ? fmt::format("{:.1f}%", 100 * static_cast<double>(part) / static_cast<double>(whole)) : "-";
}

// Levels are drawn between their extremes, and rates from zero.
std::string Sparkline(const CounterTotals& totals) {
  constexpr std::array<std::string_view, 8> kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  constexpr std::size_t kWidth = 12;
  const std::vector<double> values = totals.sketch.Values();
  if (values.size() < 2) return "";
  const auto [lowest, highest] = std::minmax_element(values.begin(), values.end());
  const double floor = totals.behaviour == Behaviour::kCumulative ? 0 : *lowest;
  const std::size_t width = std::min(kWidth, values.size());
  const auto edge = [&](std::size_t bar) {
    return values.begin() + static_cast<std::ptrdiff_t>(bar * values.size() / width);
  };
  std::string line;
  for (std::size_t bar = 0; bar < width; ++bar) {
    const double height = (*std::max_element(edge(bar), edge(bar + 1)) - floor) / (*highest - floor);
    line += kBars.at(std::isfinite(height) ? static_cast<std::size_t>(std::lround(height * 7)) : 0);
  }
  return line;
}

Section Heading(const Summary& summary) {
  Section section{fmt::format("{}: {}, {}{}", summary.path, summary.format, Plural(summary.event_count, "event"),
                              summary.duration_ns > 0 ? " over " + Time(summary.duration_ns) : ""),
                  RunLines(summary)};
  if (summary.runs.empty()) return section;
  std::string machine;
  for (const auto& [key, value] : summary.runs.front().machine)
    machine += fmt::format("{}{} {}", machine.empty() ? "" : ", ", key, value);
  if (!machine.empty()) section.lines.push_back(machine);
  return section;
}

// Before the names, which come last.
void AddCountColumns(const Summary& summary, Section& section) {
  Table& table = section.table;
  bool partial = false;
  for (std::size_t index = 0; index < summary.count_names.size(); ++index) {
    const std::string& name = summary.count_names[index];
    table.columns.insert(table.columns.end() - 1, {name == kSpanCpuKey ? "cpu" : name});
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
      const SpanCount& count = summary.spans[row].counts[index];
      const bool lacks_some = count.spans > 0 && count.spans < summary.spans[row].count;
      const std::string self = FormatValue(Number::Nearest(count.self), UnitOfSpanCount(name));
      table.rows[row].insert(table.rows[row].end() - 1, count.spans == 0 ? "-" : lacks_some ? self + "*" : self);
      partial = partial || lacks_some;
    }
  }
  if (!summary.count_names.empty())
    section.notes.emplace_back("counts are each span's own, without the spans inside it");
  if (partial) section.notes.emplace_back("* not measured for every span of the row");
}

Section Spans(const Summary& summary) {
  Section section{summary.by.field == GroupBy::Field::kName ? "Spans" : "Spans by " + summary.by.ToString()};
  section.table.columns = {{"self"},
                           {"share"},
                           {"total"},
                           {"count"},
                           {"p50", Column::kRight, 1},
                           {"p95", Column::kRight, 4},
                           {"p99", Column::kRight, 3},
                           {"max", Column::kRight, 2},
                           {"name", Column::kLeft}};
  std::uint64_t clipped = 0;
  for (const SpanRow& row : summary.spans) {
    const auto figure = [&](std::int64_t Spread::*which) { return row.spread ? Time((*row.spread).*which) : "-"; };
    section.table.rows.push_back(
        {Time(row.self_ns), Share(row.self_ns, summary.all_self_ns), Time(row.total_ns), FormatCount(row.count),
         figure(&Spread::p50_ns), figure(&Spread::p95_ns), figure(&Spread::p99_ns), figure(&Spread::max_ns),
         summary.tree ? std::string(std::size_t{2} * row.depth, ' ') + row.name.substr(row.last_name_at) : row.name});
    clipped += row.clipped_count;
  }
  AddCountColumns(summary, section);
  NoteHiddenRows(section, summary.span_group_count);
  if (clipped > 0)
    section.notes.push_back(fmt::format("clipped by a cut, and left out of percentiles: {}", Plural(clipped, "span")));
  return section;
}

std::string Causes(const WorstFrame& frame) {
  std::string causes;
  for (const WorstFrame::Growth& span : frame.spans) {
    causes += fmt::format("{}{} +{}", causes.empty() ? "" : ", ", span.name, Time(span.self_ns - span.typical_ns));
  }
  for (const WorstFrame::Pressure& gauge : frame.gauges) {
    causes += (causes.empty() ? "" : &gauge == frame.gauges.data() ? "; " : ", ") + PressureText(gauge);
  }
  return causes.empty() ? "nothing that was measured" : causes;
}

Section Frames(const FrameFigures& frames) {
  Section section{"Frames"};
  if (!frames.times) {
    section.lines.push_back(Plural(frames.count, "frame") + ", with no times");
    return section;
  }
  const Spread& spread = frames.times->spread;
  const std::int64_t slowest = frames.times->slowest_percent_ns;
  section.lines = {
      fmt::format("{}: mean {}, p50 {}, p95 {}, p99 {}, max {}", Plural(frames.count, "frame"),
                  Time(frames.times->mean_ns), Time(spread.p50_ns), Time(spread.p95_ns), Time(spread.p99_ns),
                  Time(spread.max_ns)),
      fmt::format("1% low {}{}; {} ({}) over the budget of {}", Time(slowest),
                  slowest > 0 ? fmt::format(" ({} fps)", FormatAmount(1e9 / static_cast<double>(slowest))) : "",
                  FormatCount(frames.over_budget), Share(frames.over_budget, frames.count), Time(frames.budget_ns))};
  section.table.columns = {
      {"run"}, {"worst"}, {"took"}, {"what stood out against a typical frame", Column::kLeft, 0, true}};
  const bool many_runs =
      std::any_of(frames.worst.begin(), frames.worst.end(), [](const WorstFrame& frame) { return frame.run > 0; });
  for (const WorstFrame& frame : frames.worst) {
    section.table.rows.push_back({many_runs ? std::to_string(frame.run) : "", std::to_string(frame.index),
                                  Time(frame.duration_ns),
                                  (frame.origin.empty() ? "" : frame.origin + ": ") + Causes(frame)});
  }
  return section;
}

std::string Approximately(const CounterTotals& totals, Number value) {
  return (totals.estimated ? "~" : "") + FormatValue(value, totals.unit);
}

// Those with a capacity, fullest first; then those that moved; then the flat ones.
std::vector<const CounterRow*> MostTellingFirst(const std::vector<CounterRow>& counters) {
  const auto weight = [](const CounterRow* row) {
    return row->PeakShare().value_or(row->totals.min < row->totals.max ? -1 : -2);
  };
  std::vector<const CounterRow*> rows;
  rows.reserve(counters.size());
  for (const CounterRow& row : counters) rows.push_back(&row);
  std::stable_sort(rows.begin(), rows.end(),
                   [&](const CounterRow* first, const CounterRow* second) { return weight(first) > weight(second); });
  return rows;
}

Section Counters(const Summary& summary, bool cumulative, std::size_t most_rows) {
  Section section{cumulative ? "Counters" : "Gauges"};
  const Column trend{cumulative ? "rate" : "level", Column::kLeft, 1};
  if (cumulative) {
    section.table.columns = {
        {"total"}, {"per second"}, {"per frame", Column::kRight, 2}, trend, {"name", Column::kLeft}};
  } else {
    section.table.columns = {{"min", Column::kRight, 3}, {"max"}, {"last", Column::kRight, 2}, {"of capacity"}, trend,
                             {"name", Column::kLeft}};
  }
  std::set<std::string_view> domains;
  if (summary.memory) {
    for (const MemoryFigures::Domain& domain : summary.memory->domains) domains.insert(domain.name);
  }
  std::size_t count = 0;
  bool estimated = false;
  for (const CounterRow* next : MostTellingFirst(summary.counters)) {
    const CounterRow& row = *next;
    const CounterTotals& totals = row.totals;
    const bool has_own_section = totals.role != Role::kNone || domains.contains(MemoryDomainOf(totals.name));
    if ((totals.behaviour == Behaviour::kCumulative) != cumulative || has_own_section || ++count > most_rows) continue;
    const auto rate = [&](std::optional<double> amount) {
      return amount ? Approximately(totals, Number::Real(*amount)) : "";
    };
    const std::optional<double> share = row.PeakShare();
    if (cumulative) {
      section.table.rows.push_back({totals.increase_ns > 0 ? Approximately(totals, totals.increase) : "-",
                                    rate(totals.RatePerSecond()), rate(row.rate_per_frame), Sparkline(totals),
                                    totals.name});
    } else {
      section.table.rows.push_back({Approximately(totals, totals.min), Approximately(totals, totals.max),
                                    Approximately(totals, totals.last),
                                    share ? fmt::format("{:.1f}%", 100 * *share) : "", Sparkline(totals), totals.name});
    }
    estimated = estimated || totals.estimated;
  }
  NoteHiddenRows(section, count);
  if (estimated)
    section.notes.emplace_back("~ counted for part of the time, sharing the hardware with other events, and scaled up");
  if (cumulative && summary.runs.size() > 1) section.title += fmt::format(", over all {} runs", summary.runs.size());
  return section;
}

Section Unfinished(const Summary& summary, std::size_t most_rows) {
  Section section{"Still open at the end"};
  section.table.columns = {{"thread", Column::kLeft}, {"for at least"}, {"name", Column::kLeft}};
  for (const UnfinishedSpan& span : summary.unfinished) {
    if (section.table.rows.size() == most_rows) break;
    section.table.rows.push_back({span.thread, span.at_least_ns ? Time(*span.at_least_ns) : "", span.name});
  }
  NoteHiddenRows(section, summary.unfinished.size());
  return section;
}

std::string DomainLine(const Summary& summary, const MemoryFigures::Domain& domain) {
  if (!domain.peak_bytes || !domain.live_bytes) return fmt::format("{}: {}", domain.name, domain.validity);
  const auto rise_of = [&](std::string_view figure) {
    const std::string name = fmt::format("{}{}.{}", kMemoryPrefix, domain.name, figure);
    for (const CounterRow& row : summary.counters) {
      if (row.totals.name == name) return FormatValue(row.totals.increase, row.totals.unit);
    }
    return std::string("-");
  };
  return fmt::format("{}: allocations {} ({}){}, peak {}, live at the end {}", domain.name, rise_of("AllocationCount"),
                     rise_of("AllocatedBytes"), summary.runs.size() > 1 ? " over all runs" : "",
                     FormatValue(*domain.peak_bytes, "bytes"), FormatValue(*domain.live_bytes, "bytes"));
}

// The table has only rates, and the exact counts are what record --heap is for.
Section MemoryWithHeapTotals(const Summary& summary, const MemoryFigures& memory, std::size_t most_rows) {
  Section section = MemorySection(memory, most_rows);
  if (summary.runs.empty() || !summary.runs.front().settings.contains("heap")) return section;
  for (const MemoryFigures::Domain& domain : memory.domains) {
    if (domain.name == "heap") section.notes.insert(section.notes.begin(), DomainLine(summary, domain));
  }
  return section;
}

}  // namespace

std::string PressureText(const WorstFrame::Pressure& gauge) {
  const std::string_view sign = gauge.is_rise ? "+" : "";
  return fmt::format("{} {}{} (usually {}{})", gauge.name, sign, FormatValue(gauge.value, gauge.unit), sign,
                     FormatValue(Number::Real(gauge.typical), gauge.unit));
}

Document SummaryDocument(const Summary& summary, std::size_t most_rows) {
  Document document{Heading(summary)};
  const auto add = [&](Section section) {
    if (!section.lines.empty() || !section.table.rows.empty() || !section.notes.empty())
      document.push_back(std::move(section));
  };
  add(Spans(summary));
  if (summary.frames) add(Frames(*summary.frames));
  if (summary.gpu) add(GpuSection(*summary.gpu, most_rows));
  add(FunctionSection(summary.functions));
  if (summary.memory) add(MemoryWithHeapTotals(summary, *summary.memory, most_rows));
  add(Counters(summary, true, most_rows));
  add(Counters(summary, false, most_rows));
  add(Unfinished(summary, most_rows));
  add({"Not measured", UnavailableLines(summary.unavailable)});
  add({"Defects", {}, DefectTable(summary.defects)});
  return document;
}

Document RecordingDocument(const Summary& summary, std::string title) {
  Section section{std::move(title), RunLines(summary)};
  std::string totals;
  for (const CounterRow& row : summary.counters) {
    if (row.totals.behaviour != Behaviour::kCumulative || row.totals.name.starts_with(kMemoryPrefix)) continue;
    totals += fmt::format("{}{} {}", totals.empty() ? "" : ", ", row.totals.name,
                          Approximately(row.totals, row.totals.increase));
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
