#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libtrace/base/defects.hpp"
#include "libtrace/json/view.hpp"
#include "libtrace/json/writer.hpp"
#include "libtrace/report/document.hpp"

// What all reports share.

namespace ludus::trace {

enum class ReportFormat { kText, kJson, kCsv, kMarkdown, kHtml, kJunit };

// Each report has the formats up to some `last` one: only a report with charts can be HTML, and only one that also
// passes or fails can be JUnit. Throws Error.
ReportFormat ParseReportFormat(std::string_view name, ReportFormat last);
// "json, csv or markdown": those other than text.
std::string OtherReportFormats(ReportFormat last);

struct ReportStyle {
  ReportFormat format = ReportFormat::kText;
  TerminalStyle terminal;

  [[nodiscard]] bool ForPeople() const { return format == ReportFormat::kText || format == ReportFormat::kMarkdown; }
};

std::string Render(const Document& document, const ReportStyle& style);

// One object with the schema number, a line for each of its keys and for each row of its lists.
template <class WriteFields>
std::string JsonReport(WriteFields write_fields) {
  JsonWriter json(2);
  json.Object([&] { write_fields(json.Field("schema", 1)); });
  return json.Take() + '\n';
}

inline JsonView ParsedReport(std::string_view report) { return JsonView(report.substr(0, report.size() - 1)); }

// Says how many of `all` rows the section's table leaves out.
void NoteHiddenRows(Section& section, std::size_t all);
std::string HiddenRowsNote(const Table& table);

void WriteDefects(JsonWriter& json, const std::vector<DefectTally>& defects);
Table DefectTable(const std::vector<DefectTally>& defects);

// A table of plain text in any format. In JSON it is the list `key`, with the column titles as keys.
std::string RenderListing(std::string_view key, const Section& listing, const ReportStyle& style);

}  // namespace ludus::trace
