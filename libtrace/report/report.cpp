#include "libtrace/report/report.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "libtrace/base/dense_index.hpp"
#include "libtrace/base/error.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/model/ids.hpp"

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

std::string HiddenRowsNote(const TextTable& table) {
  return fmt::format("and {} more; --top 0 shows all", FormatCount(table.hidden_rows));
}

std::string RenderTable(std::string_view key, const Table& table, const ReportStyle& style) {
  if (style.ForPeople()) return Render({SectionOf(table)}, style);
  if (style.format == ReportFormat::kCsv) return RenderCsv({table});
  return JsonReport([&](JsonWriter& json) { WriteJson(json.Key(key), table); });
}

Table TabulateDefects(const std::vector<DefectTally>& defects) {
  TableOf table(defects);
  table.section.title = "Defects";
  table.Add("code", &DefectTally::info, &DefectInfo::code).Show(1, "defect");
  table.Add("count", &DefectTally::count).Show(2, "count");
  table.Add("offset", [](const DefectTally& tally) { return tally.offsets.front(); }).Show(3, "first byte", kIndexUnit);
  table.Add("offsets", [](const DefectTally& tally) { return JsonText{JsonWriter().Value(tally.offsets).Take()}; })
      .NotInCsv();
  table.Add("message", &DefectTally::Message).Show(kLastPlace, "meaning").Wrapped();
  return table;
}

Table TabulateUnavailable(const std::vector<Unavailable>& unavailable) {
  TableOf table(unavailable);
  table.section = {"Not measured", UnavailableLines(unavailable)};
  return table.Add("name", &Unavailable::name).Add("reason", &Unavailable::reason);
}

std::vector<std::string> UnavailableLines(const std::vector<Unavailable>& unavailable) {
  std::map<std::string_view, std::size_t> line_of_reason;
  std::vector<std::string> lines;
  for (const Unavailable& item : unavailable)
    AppendItem(GrowTo(lines, line_of_reason.try_emplace(item.reason, lines.size()).first->second), item.name);
  for (const auto& [reason, line] : line_of_reason) lines[line].append(": ").append(reason);
  return lines;
}

std::string_view SparkBar(double height) {
  constexpr std::array<std::string_view, 8> kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  return kBars.at(std::isfinite(height) ? static_cast<std::size_t>(std::lround(std::clamp(height, 0.0, 1.0) * 7)) : 0);
}

void AppendItem(std::string& list, std::string_view item) { list.append(list.empty() ? "" : ", ").append(item); }

}  // namespace ludus::trace
