#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "libtrace/base/units.hpp"
#include "libtrace/model/well_known.hpp"
#include "libtrace/report/report.hpp"
#include "libtrace/report/summary_tables.hpp"

namespace ludus::trace {
namespace {

// A gauge's bars run from its lowest value to its highest. The bars of a cumulative series' rate start at zero, as
// do those of a gauge that never moves.
std::string Sparkline(const CounterTotals& totals) {
  constexpr std::size_t kWidth = 12;
  const std::vector<double> values = totals.sketch.Values();
  if (values.size() < 2) return "";
  const auto [lowest, highest] = std::minmax_element(values.begin(), values.end());
  const double least = std::min(*lowest, totals.min.Approximate());
  const double floor = totals.behaviour == Behaviour::kCumulative || (least == *highest && least > 0) ? 0 : least;
  const std::size_t width = std::min(kWidth, values.size());
  const auto edge = [&](std::size_t bar) {
    return values.begin() + static_cast<std::ptrdiff_t>(bar * values.size() / width);
  };
  std::string line;
  for (std::size_t bar = 0; bar < width; ++bar) {
    const double height = (*std::max_element(edge(bar), edge(bar + 1)) - floor) / (*highest - floor);
    line += SparkBar(height);
  }
  return line;
}

// Series with a capacity come first, and the fullest of them first. Then come those that moved, and then flat ones.
double Interest(const CounterRow& row) { return row.PeakShare().value_or(row.totals.min < row.totals.max ? -1 : -2); }

bool IsCumulative(const CounterRow& row) { return row.totals.behaviour == Behaviour::kCumulative; }

bool IsProcessMemory(const CounterRow& row) {
  return row.totals.name.starts_with("Memory/process.") || row.totals.name.starts_with("Memory/cgroup.");
}

// People are shown the columns that suit either cumulative series or gauges.
TableOf<CounterRow> SeriesColumns(bool cumulative) {
  const auto if_gauges = [&](int place) { return cumulative ? 0 : place; };
  const auto if_cumulative = [&](int place) { return cumulative ? place : 0; };
  constexpr auto kTotals = &CounterRow::totals;
  TableOf<CounterRow> table;
  const auto add_reading = [&](const char* key, Number CounterTotals::*figure) -> TableOf<CounterRow>& {
    table.Add(key, kTotals, figure);
    return table.As([figure](const CounterRow& row) { return SeriesValueText(row.totals, row.totals.*figure); });
  };
  const auto add_rate = [&](const char* key, auto rate) -> TableOf<CounterRow>& {
    return table.Add(key, rate).OnlyIf(IsCumulative).As([rate](const CounterRow& row) {
      return rate(row) ? SeriesValueText(row.totals, Number::Real(*rate(row))) : "";
    });
  };
  table.Add("name", kTotals, &CounterTotals::name).Show(kLastPlace, "name");
  table.Add("unit", kTotals, &CounterTotals::unit, NullIfEmpty);
  table.Add("behaviour", [](const CounterRow& row) { return ToString(row.totals.behaviour); });
  table.Add("count", kTotals, &CounterTotals::count);
  add_reading("first", &CounterTotals::first);
  add_reading("last", &CounterTotals::last).Show(if_gauges(3), "last").Droppable(2);
  add_reading("min", &CounterTotals::min).Show(if_gauges(1), "min").Droppable(3);
  add_reading("max", &CounterTotals::max).Show(if_gauges(2), "max");
  table.Add("increase", kTotals, &CounterTotals::increase)
      .OnlyIf(IsCumulative)
      .NotInCsv()
      .Show(if_cumulative(1), "total");
  table.As([](const CounterRow& row) {
    const bool is_known = row.totals.increase_ns > 0 || row.totals.increase.Approximate() != 0;
    return is_known ? SeriesValueText(row.totals, row.totals.increase) : "-";
  });
  add_rate("rate_per_s", [](const CounterRow& row) {
    return row.totals.RatePerSecond();
  }).Show(if_cumulative(2), "per second");
  add_rate("rate_per_frame", std::mem_fn(&CounterRow::rate_per_frame))
      .NotInCsv()
      .Show(if_cumulative(3), "per frame")
      .Droppable(2);
  const auto has_capacity = [](const CounterRow& row) { return row.use.has_value(); };
  table.Add("capacity", &CounterRow::use, &CounterTable::Use::capacity).OnlyIf(has_capacity);
  table.Add("peak_share", &CounterRow::PeakShare).OnlyIf(has_capacity).NotInCsv();
  table.Add("", &CounterRow::PeakShare, [](double share) { return 100 * share; });
  table.Show(if_gauges(4), "of capacity", kPercentUnit).BlankIfNull();
  table.Add("scaled", kTotals, &CounterTotals::estimated);
  table.Add("", kTotals, Sparkline).Show(5, cumulative ? "rate" : "level").Droppable(1);
  return table;
}

// Takes out the rows that `says_little` is true of, and gives their names and highest values as a list.
template <class Test>
std::string TakeIntoLine(std::vector<const CounterRow*>& rows, std::string_view prefix, Test says_little) {
  constexpr std::size_t kMostInLine = 8;
  std::string line;
  std::size_t count = 0;
  std::erase_if(rows, [&](const CounterRow* row) {
    const CounterTotals& totals = row->totals;
    if (!says_little(*row)) return false;
    if (++count <= kMostInLine)
      AppendItem(line, totals.name.substr(prefix.size()) + ' ' + SeriesValueText(totals, totals.max));
    return true;
  });
  return count > kMostInLine ? fmt::format("{} and {} more", line, FormatCount(count - kMostInLine)) : line;
}

std::vector<std::string> TakeMinorSeries(std::vector<const CounterRow*>& rows) {
  const std::string constant = TakeIntoLine(rows, "", [](const CounterRow& row) {
    return !row.use && row.totals.count > 1 && !(row.totals.min < row.totals.max) && !IsProcessMemory(row);
  });
  const std::string memory = TakeIntoLine(rows, kMemoryPrefix, [](const CounterRow& row) {
    return IsProcessMemory(row) && !row.totals.name.ends_with("process.ResidentBytes");
  });
  std::vector<std::string> notes;
  if (!memory.empty()) notes.push_back("at their highest: " + memory);
  if (!constant.empty()) notes.push_back("constant: " + constant);
  return notes;
}

}  // namespace

std::string SeriesValueText(const CounterTotals& totals, Number value) {
  return (totals.estimated ? "~" : "") + FormatValue(value, totals.unit);
}

Table TabulateSeries(const Summary& summary) { return SeriesColumns(false).AddRows(summary.counters); }

Table TabulateSeriesForPeople(const Summary& summary, bool cumulative, std::size_t most_rows) {
  std::set<std::string_view> domains;
  if (summary.memory) {
    for (const MemoryFigures::Domain& domain : summary.memory->domains) domains.insert(domain.name);
  }
  std::vector<const CounterRow*> rows;
  for (const CounterRow& row : summary.counters) {
    const bool has_own_section = row.totals.role != Role::kNone || domains.contains(MemoryDomainOf(row.totals.name));
    if (IsCumulative(row) == cumulative && !has_own_section) rows.push_back(&row);
  }
  std::stable_sort(rows.begin(), rows.end(),
                   [](auto* first, auto* second) { return Interest(*first) > Interest(*second); });
  const std::vector<std::string> minor = summary.brief ? TakeMinorSeries(rows) : std::vector<std::string>();
  Table table = SeriesColumns(cumulative).AddRows(rows);
  table.section.title = cumulative ? "Counters" : "Gauges";
  if (cumulative && summary.runs.size() > 1)
    table.section.title += fmt::format(", over all {} runs", summary.runs.size());
  table.Limit(most_rows);
  table.section.notes.insert(table.section.notes.end(), minor.begin(), minor.end());
  rows.resize(table.rows.size());
  if (std::any_of(rows.begin(), rows.end(), [](const CounterRow* row) { return row->totals.estimated; }))
    table.section.notes.emplace_back(
        "~ counted for part of the time, sharing the hardware with other events, and scaled up");
  return table;
}

}  // namespace ludus::trace
