#include "libtrace/report/report.hpp"
#include "libtrace/model/ids.hpp"

#include <array>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/report/csv.hpp"

namespace ludus::trace {
namespace {

constexpr std::array<std::string_view, 6> kReportFormats{"text", "json", "csv", "markdown", "html", "junit"};

}  // namespace

ReportFormat ParseReportFormat(std::string_view name, ReportFormat last) {
  for (std::uint32_t index = 0; index <= Index(last); ++index) {
    if (name == kReportFormats.at(index)) return static_cast<ReportFormat>(index);
  }
  throw Error(fmt::format("'{}' is not a report format; use text, {}", name, OtherReportFormats(last)));
}

std::string OtherReportFormats(ReportFormat last) {
  std::string names(kReportFormats[1]);
  for (std::uint32_t index = 2; index <= Index(last); ++index)
    names.append(index == Index(last) ? " or " : ", ").append(kReportFormats.at(index));
  return names;
}

std::string Render(const Document& document, const ReportStyle& style) {
  return style.format == ReportFormat::kMarkdown ? RenderMarkdown(document) : RenderText(document, style.terminal);
}

void NoteHiddenRows(Section& section, std::size_t all) {
  section.table.hidden_rows = all - section.table.rows.size();
  if (section.table.hidden_rows > 0) section.notes.push_back(HiddenRowsNote(section.table));
}

std::string HiddenRowsNote(const Table& table) {
  return fmt::format("and {} more; --top 0 shows all", FormatCount(table.hidden_rows));
}

void WriteDefects(JsonWriter& json, const std::vector<DefectTally>& defects) {
  json.Objects("defects", defects, [&](const DefectTally& tally) {
    json.Field("code", tally.info.code).Field("count", tally.count).Field("offset", tally.offsets.front());
    json.Field("offsets", tally.offsets).Field("message", tally.Message());
  });
}

Table DefectTable(const std::vector<DefectTally>& defects) {
  Table table{{{"defect", Column::kLeft}, {"count"}, {"first byte"}, {"meaning", Column::kLeft, 0, true}}};
  for (const DefectTally& tally : defects) {
    table.rows.push_back({std::string(tally.info.code), FormatCount(tally.count), std::to_string(tally.offsets.front()),
                          tally.Message()});
  }
  return table;
}

// In JSON, "yes" and "no" are booleans.
std::string RenderListing(std::string_view key, const Section& listing, const ReportStyle& style) {
  if (style.ForPeople()) return Render({listing}, style);
  const std::vector<Column>& columns = listing.table.columns;
  std::string report = JsonReport([&](JsonWriter& json) {
    json.Objects(key, listing.table.rows, [&](const std::vector<std::string>& row) {
      for (std::size_t column = 0; column < columns.size(); ++column) {
        const std::string& cell = row[column];
        json.Key(columns[column].title).Raw(cell == "yes" ? "true" : cell == "no" ? "false" : Quoted(cell));
      }
    });
  });
  if (style.format == ReportFormat::kJson) return report;
  std::string header;
  for (const Column& column : columns) header.append(header.empty() ? "" : ",").append(column.title);
  return RenderCsv(ParsedReport(report)[key].Elements(), header);
}

}  // namespace ludus::trace
