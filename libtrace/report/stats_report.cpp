#include "libtrace/report/stats_report.hpp"

#include <cmath>

#include <fmt/format.h>

#include "libtrace/base/units.hpp"

namespace ludus::trace {
namespace {

using Block = Stats::Block;
using Tally = Stats::Tally;

// Made from the digits of the nanoseconds, so that none is lost to a double.
JsonText Milliseconds(Int128 nanoseconds) {
  return {fmt::format("{}.{:06}", static_cast<std::uint64_t>(nanoseconds / 1'000'000),
                      static_cast<unsigned>(nanoseconds % 1'000'000))};
}

Table TabulateBlocks(const Stats& stats) {
  TableOf table(stats.blocks);
  table.section.title = "Spans";
  const auto add_time = [&](int place, const std::string& stem, auto time) {
    const auto whole = [](auto ns) { return static_cast<Int128>(std::round(static_cast<long double>(ns))); };
    const auto digits = [](auto ns) { return JsonText{fmt::format("{:.4f}", static_cast<double>(ns) / 1e6)}; };
    table.Add(stem + "_ms", time, whole, Milliseconds).Add(stem + "_ns", time, whole).NotInCsv();
    table.Add("", time, digits).Show(place, stem + "_ms").BlankIfNull();
  };
  table.Add("kind", [](const Block&) { return "block"; }).NotInJson();
  table.Add("name", &Block::name).Show(kLastPlace, "name");
  table.Add("count", &Block::count).Show(4, "count").Droppable(1);
  add_time(2, "avg", &Block::avg_ns);
  add_time(1, "avg_frame", &Block::avg_frame_ns);
  add_time(3, "max", &Block::max_ns);
  return table;
}

Table TabulateTallies(const Stats& stats) {
  TableOf table(stats.tallies);
  table.section.title = "Tallies";
  table.Add("kind", [](const Tally&) { return "tally"; }).NotInJson();
  table.Add("name", &Tally::name).Show(kLastPlace, "name");
  table.Add("frame", &Tally::frame).Show(1, "frame");
  table.Add("prev_frame", &Tally::prev_frame).Show(2, "prev_frame").BlankIfNull();
  table.Add("max_frame", &Tally::max_frame).Show(3, "max_frame").BlankIfNull();
  table.Add("total", &Tally::total).Show(4, "total");
  return table;
}

}  // namespace

std::string RenderStats(const Stats& stats, std::size_t top, const ReportStyle& style) {
  std::vector tables{TabulateBlocks(stats), TabulateTallies(stats)};
  for (Table& table : tables) {
    table.Limit(top);
    for (std::string& note : table.section.notes) std::erase(note, ',');  // Stats writes this count without commas.
  }
  if (style.format == ReportFormat::kCsv) return RenderCsv(tables);
  if (style.format == ReportFormat::kJson) {
    return JsonReport([&](JsonWriter& json) {
      json.Field("source", stats.source).Field("frames", stats.frames).Field("lost", stats.lost);
      WriteJson(json.Key("blocks"), tables[0]);
      WriteJson(json.Key("tallies"), tables[1]);
    });
  }
  Document document{{fmt::format("{}: {}", stats.source, Plural(stats.frames, "frame"))}};
  if (stats.lost > 0)
    document[0].lines.push_back(Plural(stats.lost, "event") + " lost while recording, so figures may be too low");
  for (const Table& table : tables) {
    if (!table.rows.empty()) document.push_back(SectionOf(table));
  }
  if (document.size() == 1) document[0].lines.emplace_back("no spans and no tallies");
  return Render(document, style);
}

}  // namespace ludus::trace
