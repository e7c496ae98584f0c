#include "converters/report/report.hpp"

#include <fmt/format.h>

#include "converters/report/csv.hpp"
#include "libtrace/model/error.hpp"
#include "libtrace/model/units.hpp"

namespace ludus::trace {

ReportFormat ParseReportFormat(std::string_view name, bool with_junit) {
  if (name == "text") return ReportFormat::kText;
  if (name == "json") return ReportFormat::kJson;
  if (name == "csv") return ReportFormat::kCsv;
  if (name == "markdown") return ReportFormat::kMarkdown;
  if (name == "junit" && with_junit) return ReportFormat::kJunit;
  throw Error(
      fmt::format("'{}' is not a report format; use text, json, csv{} or markdown", name, with_junit ? ", junit" : ""));
}

std::string Render(const Document& document, const ReportStyle& style) {
  return style.format == ReportFormat::kMarkdown ? RenderMarkdown(document) : RenderText(document, style.terminal);
}

void NoteHiddenRows(Section& section, std::size_t all) {
  const std::size_t hidden = all - section.table.rows.size();
  if (hidden > 0) section.notes.push_back(fmt::format("and {} more; --top 0 shows all", FormatCount(hidden)));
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

std::string RenderListing(std::string_view key, const Section& listing, const ReportStyle& style) {
  if (style.ForPeople()) return Render({listing}, style);
  const std::vector<Column>& columns = listing.table.columns;
  std::string report = JsonReport([&](JsonWriter& json) {
    json.Objects(key, listing.table.rows, [&](const std::vector<std::string>& row) {
      for (std::size_t column = 0; column < columns.size(); ++column) json.Field(columns[column].title, row[column]);
    });
  });
  if (style.format == ReportFormat::kJson) return report;
  std::string header;
  for (const Column& column : columns) header.append(header.empty() ? "" : ",").append(column.title);
  return RenderCsv(ParsedReport(report)[key].Elements(), header);
}

}  // namespace ludus::trace
