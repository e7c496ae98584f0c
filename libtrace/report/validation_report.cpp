#include "libtrace/report/validation_report.hpp"

#include <array>

#include <fmt/format.h>

#include "libtrace/model/ids.hpp"

namespace ludus::trace {
namespace {

std::string_view VerdictName(Validation::Verdict verdict) {
  constexpr std::array<std::string_view, 4> kNames{"clean", "unverified", "defects", "refused"};
  return kNames.at(Index(verdict));
}

// A row for each kind of defect in a file, and one row for a file that has none.
std::string ValidationsAsCsv(const std::vector<Validation>& files) {
  struct Row {
    const Validation* file;
    std::optional<DefectTally> defect{};
  };
  std::vector<Row> rows;
  for (const Validation& file : files) {
    if (file.defects.empty()) rows.push_back({&file});
    for (const DefectTally& defect : file.defects) rows.push_back({&file, defect});
  }
  TableOf table(rows);
  table.Add("path", &Row::file, &Validation::path).Add("format", &Row::file, &Validation::format);
  table.Add("verdict", &Row::file, &Validation::verdict, VerdictName);
  table.Add("code", &Row::defect, &DefectTally::info, &DefectInfo::code)
      .Add("count", &Row::defect, &DefectTally::count);
  table.Add("offset", &Row::defect, [](const DefectTally& defect) { return defect.offsets.front(); });
  table.Add("message", [](const Row& row) { return row.defect ? row.defect->Message() : row.file->reason; });
  return RenderCsv({table});
}

}  // namespace

std::string RenderValidations(const std::vector<Validation>& files, const ReportStyle& style) {
  if (style.format == ReportFormat::kCsv) return ValidationsAsCsv(files);
  if (style.format == ReportFormat::kJson) {
    TableOf table(files);
    table.Add("path", &Validation::path).Add("format", &Validation::format);
    table.Add("verdict", &Validation::verdict, VerdictName).Add("reason", &Validation::reason);
    return RenderTable("files", table.Add("defects", &Validation::defects, TabulateDefects), style);
  }
  std::string out;
  for (const Validation& file : files) {
    Section section = SectionOf(TabulateDefects(file.defects));
    section.title =
        fmt::format("{}: {}{}", file.path, VerdictName(file.verdict), file.format ? " (" + *file.format + ")" : "");
    if (file.reason) section.lines.push_back(*file.reason);
    if (!out.empty() && style.format == ReportFormat::kMarkdown) out += '\n';
    out += Render({section}, style);
  }
  return out;
}

}  // namespace ludus::trace
