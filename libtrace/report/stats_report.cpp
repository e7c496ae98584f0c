#include "libtrace/report/stats_report.hpp"

#include <cmath>

#include <fmt/format.h>

#include "libtrace/base/units.hpp"
#include "libtrace/report/csv.hpp"

namespace ludus::trace {
namespace {

// To the nanosecond, from digits.
std::string Milliseconds(Int128 nanoseconds) {
  return fmt::format("{}.{:06}", static_cast<std::uint64_t>(nanoseconds / 1'000'000),
                     static_cast<unsigned>(nanoseconds % 1'000'000));
}

void WriteTime(JsonWriter& json, const std::string& stem, std::optional<Int128> nanoseconds) {
  json.Key(stem + "_ms").Raw(nanoseconds ? Milliseconds(*nanoseconds) : "null").Field(stem + "_ns", nanoseconds);
}

Int128 Rounded(double nanoseconds) { return static_cast<Int128>(std::round(nanoseconds)); }

void WriteBlock(JsonWriter& json, const Stats::Block& block) {
  json.Field("name", block.name).Field("count", block.count);
  WriteTime(json, "avg", Rounded(block.avg_ns));
  WriteTime(json, "avg_frame", block.avg_frame_ns ? std::optional(Rounded(*block.avg_frame_ns)) : std::nullopt);
  WriteTime(json, "max", block.max_ns);
}

void WriteTally(JsonWriter& json, const Stats::Tally& tally) {
  json.Field("name", tally.name).Field("frame", tally.frame).Field("prev_frame", tally.prev_frame);
  json.Field("max_frame", tally.max_frame).Field("total", tally.total);
}

std::string AsCsv(const Stats& stats) {
  JsonWriter json;
  json.Open('[');
  for (const Stats::Block& block : stats.blocks) json.Object([&] { WriteBlock(json.Field("kind", "block"), block); });
  for (const Stats::Tally& tally : stats.tallies) json.Object([&] { WriteTally(json.Field("kind", "tally"), tally); });
  return RenderCsv(JsonView(json.Close(']').text()).Elements(),
                   "kind,name,count,avg_ms,avg_frame_ms,max_ms,frame,prev_frame,max_frame,total");
}

Section BlockSection(const Stats& stats) {
  Section section{
      "Blocks", {}, {{{"avg_frame_ms"}, {"avg_ms"}, {"max_ms"}, {"runs", Column::kRight, 1}, {"name", Column::kLeft}}}};
  const auto show = [](std::optional<double> ns) { return ns ? fmt::format("{:.4f}", *ns / 1e6) : ""; };
  for (const Stats::Block& block : stats.blocks) {
    section.table.rows.push_back({show(block.avg_frame_ns), show(block.avg_ns), show(static_cast<double>(block.max_ns)),
                                  FormatCount(block.count), block.name});
  }
  return section;
}

Section TallySection(const Stats& stats) {
  Section section{"Tallies", {}, {{{"frame"}, {"prev_frame"}, {"max_frame"}, {"total"}, {"name", Column::kLeft}}}};
  const auto show = [](std::optional<Number> count) { return count ? FormatValue(*count, "") : ""; };
  for (const Stats::Tally& tally : stats.tallies)
    section.table.rows.push_back(
        {show(tally.frame), show(tally.prev_frame), show(tally.max_frame), show(tally.total), tally.name});
  return section;
}

}  // namespace

std::string RenderStats(Stats stats, std::size_t top, const ReportStyle& style) {
  const std::size_t block_count = stats.blocks.size();
  const std::size_t tally_count = stats.tallies.size();
  stats.blocks.resize(std::min(top, block_count));
  stats.tallies.resize(std::min(top, tally_count));
  if (style.format == ReportFormat::kCsv) return AsCsv(stats);
  if (style.format == ReportFormat::kJson) {
    return JsonReport([&](JsonWriter& json) {
      json.Field("source", stats.source).Field("frames", stats.frames).Field("lost", stats.lost);
      json.Objects("blocks", stats.blocks, [&](const Stats::Block& block) { WriteBlock(json, block); });
      json.Objects("tallies", stats.tallies, [&](const Stats::Tally& tally) { WriteTally(json, tally); });
    });
  }
  Document document{{fmt::format("{}: {}", stats.source, Plural(stats.frames, "frame"))}};
  if (stats.lost > 0)
    document[0].lines.push_back(
        fmt::format("{} lost while recording, so figures may be too low", Plural(stats.lost, "event")));
  if (block_count + tally_count == 0) document[0].lines.emplace_back("no blocks and no tallies");
  const auto add = [&](Section section, std::size_t count) {
    if (count > top) section.notes.push_back(fmt::format("and {} more; --top 0 shows all", count - top));
    if (count > 0) document.push_back(std::move(section));
  };
  add(BlockSection(stats), block_count);
  add(TallySection(stats), tally_count);
  return Render(document, style);
}

}  // namespace ludus::trace
