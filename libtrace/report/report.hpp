#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libtrace/base/defects.hpp"
#include "libtrace/model/run.hpp"
#include "libtrace/report/table.hpp"

// What all reports share.

namespace ludus::trace {

enum class ReportFormat { kText, kJson, kCsv, kMarkdown, kHtml, kJunit };

// A report supports the formats from kText to `last`. HTML needs a report with charts, and JUnit needs one that also
// passes or fails. Throws Error.
ReportFormat ParseReportFormat(std::string_view name, ReportFormat last);
// The formats after text, as in "json, csv or markdown".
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

// A report of one table, which in JSON is the list `key`.
std::string RenderTable(std::string_view key, const Table& table, const ReportStyle& style);

// Tables that several reports have.
Table TabulateDefects(const std::vector<DefectTally>& defects);
Table TabulateUnavailable(const std::vector<Unavailable>& unavailable);

// One line for each reason, naming all that it applies to.
std::vector<std::string> UnavailableLines(const std::vector<Unavailable>& unavailable);

// One bar of a sparkline, for a height from 0 to 1.
std::string_view SparkBar(double height);

// Adds an item to a list that is separated by commas.
void AppendItem(std::string& list, std::string_view item);

}  // namespace ludus::trace
