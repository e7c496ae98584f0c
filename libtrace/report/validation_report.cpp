#include "libtrace/report/validation_report.hpp"

#include <array>

#include <fmt/format.h>

#include "libtrace/model/ids.hpp"
#include "libtrace/report/csv.hpp"

namespace ludus::trace {
namespace {

std::string_view ToString(Validation::Verdict verdict) {
  constexpr std::array<std::string_view, 4> kNames{"clean", "unverified", "defects", "refused"};
  return kNames.at(Index(verdict));
}

void WriteFile(JsonWriter& json, const Validation& file) {
  json.Field("path", file.path).Field("format", file.format).Field("verdict", ToString(file.verdict));
}

// A row for each kind of defect, and one for a file that has none.
std::string AsCsv(const std::vector<Validation>& files) {
  JsonWriter json;
  json.Open('[');
  for (const Validation& file : files) {
    if (file.defects.empty()) json.Object([&] { WriteFile(json.Field("message", file.reason), file); });
    for (const DefectTally& tally : file.defects) {
      json.Object([&] {
        WriteFile(json, file);
        json.Field("code", tally.info.code).Field("count", tally.count).Field("offset", tally.offsets.front());
        json.Field("message", tally.Message());
      });
    }
  }
  return RenderCsv(JsonView(json.Close(']').text()).Elements(), "path,format,verdict,code,count,offset,message");
}

}  // namespace

std::string RenderValidations(const std::vector<Validation>& files, const ReportStyle& style) {
  if (style.format == ReportFormat::kCsv) return AsCsv(files);
  if (style.format == ReportFormat::kJson) {
    return JsonReport([&](JsonWriter& json) {
      json.Objects("files", files, [&](const Validation& file) {
        WriteFile(json, file);
        WriteDefects(json.Field("reason", file.reason), file.defects);
      });
    });
  }
  std::string out;
  for (const Validation& file : files) {
    Section section{
        fmt::format("{}: {}{}", file.path, ToString(file.verdict), file.format ? " (" + *file.format + ")" : "")};
    if (file.reason) section.lines.push_back(*file.reason);
    section.table = DefectTable(file.defects);
    if (!out.empty() && style.format == ReportFormat::kMarkdown) out += '\n';
    out += Render({section}, style);
  }
  return out;
}

}  // namespace ludus::trace
