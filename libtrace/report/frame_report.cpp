#include "libtrace/report/frame_report.hpp"

#include <fmt/format.h>

#include "libtrace/base/escape.hpp"
#include "libtrace/base/units.hpp"

namespace ludus::trace {
namespace {

using Write = std::function<void(std::string_view)>;

std::string_view FigureName(SortKey key) {
  return key == SortKey::kTotal ? "total_ns" : key == SortKey::kCount ? "count" : "self_ns";
}

// A group that did not run in a frame truly took no time, whereas a gauge with no sample is unknown.
std::int64_t FigureOf(const Frame& frame, std::uint32_t group, SortKey key) {
  const Frame::Work* work = frame.work.Find(group);
  if (work == nullptr) return 0;
  return key == SortKey::kTotal   ? work->total_ns
         : key == SortKey::kCount ? static_cast<std::int64_t>(work->count)
                                  : work->self_ns;
}

// A frame with no times has only a place in the order.
std::optional<Int128> BeginOf(const Frame& frame, const FrameTable& table) {
  return frame.duration ? std::optional(table.trace.runs[frame.run].Absolute(frame.begin)) : std::nullopt;
}

void WriteJsonRow(JsonWriter& json, const Frame& frame, const FrameTable& table) {
  json.Field("run", frame.run)
      .Field("index", frame.index)
      .Field("begin_ns", BeginOf(frame, table))
      .Field("duration_ns", frame.duration);
  const StringId origin = table.trace.Key(frame.process).origin;
  if (origin != StringId::kEmpty) json.Field("origin", table.trace.strings[origin]);
  json.Key("spans").Object([&] {
    for (const FrameTable::Group& group : table.groups) {
      const Frame::Work* work = frame.work.Find(group.number);
      if (work == nullptr) continue;
      json.Key(group.name).Object([&] {
        json.Field("count", work->count).Field("total_ns", work->total_ns).Field("self_ns", work->self_ns);
      });
    }
  });
  for (const bool rises : {false, true}) {
    json.Key(rises ? "deltas" : "gauges").Object([&] {
      for (const auto& [number, series] : table.series) {
        const Number* amount = frame.gauges.Find(number);
        if (amount != nullptr && series.is_rise == rises) json.Field(series.name, *amount);
      }
    });
  }
}

void WriteJson(const FrameTable& table, const Write& write) {
  write(JsonReport([&](JsonWriter& json) {
    json.Key("frames").Open('[');
    table.log.ForEach(
        [&](const Frame& frame) { write(json.Object([&] { WriteJsonRow(json, frame, table); }).Take()); });
    json.Close(']');
  }));
}

void WriteCsv(const FrameTable& table, SortKey key, const Write& write) {
  std::string line = "run,index,begin_ns,duration_ns";
  for (const FrameTable::Group& group : table.groups)
    line.append(",").append(ForCsv(fmt::format("{}:{}", FigureName(key), group.name)));
  for (const auto& [number, series] : table.series)
    line.append(",").append(ForCsv((series.is_rise ? "delta:" : "gauge:") + series.name));
  write(line + '\n');
  table.log.ForEach([&](const Frame& frame) {
    line = fmt::format("{},{},{}", frame.run, frame.index,
                       frame.duration ? fmt::format("{},{}", BeginOf(frame, table).value_or(0), *frame.duration) : ",");
    for (const FrameTable::Group& group : table.groups)
      line.append(",").append(std::to_string(FigureOf(frame, group.number, key)));
    for (const auto& [number, series] : table.series) {
      const Number* amount = frame.gauges.Find(number);
      line.append(",").append(amount != nullptr ? amount->ToString() : "");
    }
    write(line + '\n');
  });
}

// In pages, each with its heading, since a table is laid out whole.
void WriteForPeople(const FrameTable& table, SortKey key, const ReportStyle& style, const Write& write) {
  constexpr std::size_t kCellsInPage = 20'000;
  Section section{fmt::format("Frames, with each group's {}", key == SortKey::kTotal   ? "total time"
                                                              : key == SortKey::kCount ? "count"
                                                                                       : "self time")};
  std::vector<Column>& columns = section.table.columns;
  const auto add_column = [&](std::string title) {
    columns.push_back({std::move(title), Column::kRight, static_cast<unsigned>(columns.size())});
  };
  columns = {{"run"}, {"frame"}, {"took"}};
  for (const FrameTable::Group& group : table.groups) add_column(group.name);
  for (const auto& [number, series] : table.series) add_column(series.name);
  columns.push_back({""});
  table.log.ForEach([&](const Frame& frame) {
    if (section.table.rows.size() * columns.size() >= kCellsInPage) {
      write(Render({section}, style) + '\n');
      section.table.rows.clear();
    }
    std::vector<std::string>& row = section.table.rows.emplace_back();
    row = {table.trace.runs.size() > 1 ? std::to_string(frame.run) : "", std::to_string(frame.index),
           frame.duration ? FormatTime(static_cast<double>(*frame.duration)) : "-"};
    for (const FrameTable::Group& group : table.groups) {
      row.push_back(
          FormatValue(Number::Signed(FigureOf(frame, group.number, key)), key == SortKey::kCount ? "" : "ns"));
    }
    for (const auto& [number, series] : table.series) {
      const Number* amount = frame.gauges.Find(number);
      row.push_back(amount == nullptr ? "" : (series.is_rise ? "+" : "") + FormatValue(*amount, series.unit));
    }
    row.emplace_back();
  });
  write(Render({section}, style));
}

}  // namespace

void WriteFrameTable(const FrameTable& table, SortKey key, const ReportStyle& style, const Write& write) {
  if (style.ForPeople()) return WriteForPeople(table, key, style, write);
  if (style.format == ReportFormat::kJson) return WriteJson(table, write);
  WriteCsv(table, key, write);
}

}  // namespace ludus::trace
