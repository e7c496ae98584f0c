#include "libtrace/report/frame_report.hpp"

#include "libtrace/base/units.hpp"

namespace ludus::trace {
namespace {

using Write = std::function<void(std::string_view)>;

// A narrow terminal drops columns from the right.
unsigned NextDropRank(const Table& table) { return static_cast<unsigned>(table.columns.size()); }

// A group that did not run in a frame took no time, so its figure is 0 and not null.
std::int64_t FigureOf(const Frame& frame, std::uint32_t group, SortKey key) {
  const Frame::Work* work = frame.WorkOf(group);
  if (work == nullptr) return 0;
  return key == SortKey::kTotal   ? work->total_ns
         : key == SortKey::kCount ? static_cast<std::int64_t>(work->count)
                                  : work->self_ns;
}

// JSON has an object of the spans that ran in a frame, and the other formats have a column for each group.
void AddGroupColumns(const FrameTable& frames, SortKey key, TableOf<Frame>& table) {
  table.AddObject("spans", [&](JsonWriter& json, const Frame& frame) {
    for (const FrameTable::Group& group : frames.groups) {
      const Frame::Work* work = frame.WorkOf(group.number);
      if (work == nullptr) continue;
      json.Key(group.name).Open('{').Field("count", work->count).Field("total_ns", work->total_ns);
      json.Field("self_ns", work->self_ns).Close('}');
    }
  });
  const bool totals = key == SortKey::kTotal;
  const bool counts = key == SortKey::kCount;
  const std::string prefix = totals ? "total_ns:" : counts ? "count:" : "self_ns:";
  table.section.title = std::string("Frames, with each group's ") + (totals   ? "total time"
                                                                     : counts ? "count"
                                                                              : "self time");
  for (const FrameTable::Group& group : frames.groups) {
    table.Add(prefix + group.name, [&group, key](const Frame& frame) { return FigureOf(frame, group.number, key); });
    table.NotInJson().Show(4, group.name, counts ? "" : "ns").Droppable(NextDropRank(table));
  }
}

void AddSeriesColumns(const FrameTable& frames, TableOf<Frame>& table) {
  for (const bool rises : {false, true}) {
    table.AddObject(rises ? "deltas" : "gauges", [&frames, rises](JsonWriter& json, const Frame& frame) {
      for (const auto& [number, series] : frames.series) {
        const Number* amount = frame.gauges.Find(number);
        if (amount != nullptr && series.is_rise == rises) json.Field(series.name, *amount);
      }
    });
  }
  for (const auto& numbered : frames.series) {
    const FrameTable::Series& series = numbered.second;
    const auto amount = [number = numbered.first](const Frame& frame) {
      const Number* found = frame.gauges.Find(number);
      return found != nullptr ? std::optional(*found) : std::nullopt;
    };
    table.Add((series.is_rise ? "delta:" : "gauge:") + series.name, amount).NotInJson();
    table.Show(5, series.name).Droppable(NextDropRank(table)).As([&series, amount](const Frame& frame) {
      return amount(frame) ? (series.is_rise ? "+" : "") + FormatValue(*amount(frame), series.unit) : "";
    });
  }
}

Table PerFrameColumns(const FrameTable& frames, SortKey key) {
  const Trace& trace = frames.trace;
  const auto blank = [](const Frame&) { return ""; };
  const auto origin = [&](const Frame& frame) { return trace.strings[trace.Key(frame.process).origin]; };
  TableOf<Frame> table;
  table.Add("run", &Frame::run).Show(1, "run", kIndexUnit);
  if (trace.runs.size() <= 1) table.As(blank);
  table.Add("index", &Frame::index).Show(2, "frame", kIndexUnit);
  table.Add("begin_ns", [&](const Frame& frame) {
    return frame.duration ? std::optional(trace.runs[frame.run].Absolute(frame.begin)) : std::nullopt;
  });
  table.Add("duration_ns", &Frame::duration).Show(3, "took", "ns");
  table.Add("origin", origin).OnlyIf([origin](const Frame& frame) { return !origin(frame).empty(); }).NotInCsv();
  AddGroupColumns(frames, key, table);
  AddSeriesColumns(frames, table);
  // A layout treats the last column as names, which it neither aligns nor drops. This keeps figures out of it.
  table.Add("", &Frame::run).Show(kLastPlace, "").As(blank);
  return table;
}

// A layout needs all of a table's rows to size its columns, so people get the frames in pages.
void WritePages(FrameLog& log, const Table& table, const ReportStyle& style, const Write& write) {
  constexpr std::size_t kCellsInPage = 20'000;
  Document page{SectionOf(table)};
  std::vector<std::vector<std::string>>& rows = page[0].table.rows;
  log.ForEach([&](const Frame& frame) {
    if (rows.size() * table.shown.size() >= kCellsInPage) {
      write(Render(page, style) + '\n');
      rows.clear();
    }
    rows.push_back(TextRow(table, &frame));
  });
  write(Render(page, style));
}

}  // namespace

void WriteFrameTable(const FrameTable& frames, SortKey key, const ReportStyle& style, const Write& write) {
  const Table table = PerFrameColumns(frames, key);
  if (style.ForPeople()) return WritePages(frames.log, table, style, write);
  if (style.format == ReportFormat::kCsv) {
    write(RenderCsv({table}));
    return frames.log.ForEach([&](const Frame& frame) { write(CsvRow(table, &frame)); });
  }
  write(JsonReport([&](JsonWriter& json) {
    json.Key("frames").Open('[');
    frames.log.ForEach([&](const Frame& frame) {
      WriteJsonRow(json, table, &frame);
      write(json.Take());
    });
    json.Close(']');
  }));
}

}  // namespace ludus::trace
