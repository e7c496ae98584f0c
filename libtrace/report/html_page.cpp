#include "libtrace/report/html_page.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "libtrace/base/escape.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/report/page_assets.hpp"

namespace ludus::trace {
namespace {

constexpr std::size_t kSectionsBytes = 850'000;
constexpr std::size_t kLongestName = 240;
constexpr std::size_t kLongestText = 1000;
constexpr std::size_t kDeepestIndent = 40;

std::string Abridged(std::string_view text, std::size_t most_bytes) {
  if (text.size() <= most_bytes) return std::string(text);
  const auto character_at = [&](std::size_t at) {
    for (int step = 0; step < 3 && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U; ++step) --at;
    return at;
  };
  return fmt::format("{}…{}", text.substr(0, character_at(most_bytes / 2)),
                     text.substr(character_at(text.size() - most_bytes / 2)));
}

std::string HtmlText(std::string_view text) { return ForXml(Abridged(text, kLongestText)); }

// Leading spaces carry the depth of a tree, or mark a line that belongs to the one before.
std::size_t TakeIndent(std::string_view& text) {
  std::size_t depth = 0;
  for (; text.starts_with("  "); text.remove_prefix(2)) ++depth;
  return std::min(depth, kDeepestIndent);
}

std::string Paragraph(std::string_view text, std::string_view style) {
  if (TakeIndent(text) > 0) style = "detail";
  return fmt::format("<p class=\"{}\">{}</p>\n", style, HtmlText(text));
}

// Appends as many items as fit in `room` bytes, and at least the first. Returns how many it appended.
template <class Item, class Write>
std::size_t AppendWithin(std::size_t room, const std::vector<Item>& items, std::string& out, Write write) {
  const std::size_t start = out.size();
  std::size_t count = 0;
  for (; count < items.size(); ++count) {
    const std::string html = write(items[count]);
    if (count > 0 && out.size() - start + html.size() > room) break;
    out += html;
  }
  return count;
}

void AppendParagraphs(const std::vector<std::string>& lines, std::string_view style, std::size_t room,
                      std::string& out) {
  const std::size_t shown =
      AppendWithin(room, lines, out, [&](const std::string& line) { return Paragraph(line, style); });
  if (shown < lines.size())
    out += Paragraph(fmt::format("and {}; --format text has all", Plural(lines.size() - shown, "more line")), "note");
}

// A column of blanks is left out, as it is in text. A last column of names moves to the front; one of prose stays.
std::vector<std::size_t> ColumnsShown(const TextTable& table) {
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    const bool is_name = column + 1 == table.columns.size() && !table.columns[column].wraps;
    const auto is_blank = [&](const std::vector<std::string>& row) { return row[column].empty(); };
    if (!std::all_of(table.rows.begin(), table.rows.end(), is_blank))
      columns.insert(is_name ? columns.begin() : columns.end(), column);
  }
  return columns;
}

// Returns how many rows fitted.
std::size_t AppendHtmlTable(const TextTable& table, std::size_t room, std::string& out) {
  const std::vector<std::size_t> columns = ColumnsShown(table);
  const auto style_of = [&](std::size_t column) {
    if (table.columns[column].align == TextColumn::kRight) return "";
    return column + 1 == table.columns.size() ? " class=\"text wide\"" : " class=\"text\"";
  };
  out += "<div class=\"table\"><table><thead><tr>";
  for (const std::size_t column : columns)
    out += fmt::format("<th scope=\"col\"{}>{}</th>", style_of(column), HtmlText(table.columns[column].title));
  out += "</tr></thead><tbody>\n";
  const std::size_t shown = AppendWithin(room, table.rows, out, [&](const std::vector<std::string>& row) {
    std::string html = "<tr>";
    for (const std::size_t column : columns) {
      std::string_view text = row[column];
      html.append("<td").append(style_of(column)).append(">");
      for (std::size_t depth = TakeIndent(text); depth > 0; --depth) html += "\u2003";
      html += HtmlText(text);
    }
    return html + "</tr>\n";
  });
  out += "</tbody></table></div>\n";
  return shown;
}

std::string SectionBody(const PageSection& part, std::string_view full_list, std::size_t room, bool with_chart) {
  const Section& section = part.section;
  const TextTable& table = section.table;
  std::string out;
  AppendParagraphs(section.lines, "line", table.rows.empty() ? room * 3 / 4 : room / 8, out);
  if (part.chart && with_chart) {
    out += fmt::format("<script type=\"application/json\" data-chart=\"{}\">{}</script>\n", part.chart->kind,
                       part.chart->json);
    out += "<noscript><p class=\"note\">The chart needs JavaScript.</p></noscript>\n";
  }
  const std::size_t shown = table.rows.empty() ? 0 : AppendHtmlTable(table, room * 3 / 4, out);
  std::vector<std::string> notes = section.notes;
  std::erase(notes, HiddenRowsNote(table));
  if (const std::size_t hidden = table.hidden_rows + table.rows.size() - shown; hidden > 0)
    out += Paragraph(fmt::format("and {} more; {}", FormatCount(hidden), full_list), "note left-out");
  AppendParagraphs(notes, "note", room / 8, out);
  return out;
}

// The most bytes that one section may take, if all are to fit. Short sections leave more for the long ones.
std::size_t RoomForEach(const Page& page) {
  for (std::size_t room = kSectionsBytes;; room = room * 2 / 3) {
    std::size_t bytes = SectionBody({page.opening}, "", room, false).size();
    for (const PageSection& part : page.sections) bytes += SectionBody(part, page.full_list, room, false).size();
    if (bytes <= kSectionsBytes || room == 0) return room;
  }
}

void AppendHead(const Page& page, std::string& out) {
  out += fmt::format(
      "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; script-src '{}'; style-src '{}'; "
      "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<title>{}</title>\n<link rel=\"icon\" href=\"data:,\">\n<style>{}</style>\n</head>\n",
      kPageScript.hash, kPageStyle.hash, HtmlText(page.opening.title), kPageStyle.text);
}

void AppendOpening(const Page& page, std::size_t room, std::string& out) {
  // The title is "FILE: DETAILS" or "VERDICT: REASON". A file's name and a reason may have colons of their own.
  const std::string_view title = page.opening.title;
  const std::size_t colon = page.verdict.empty() ? title.rfind(": ") : title.find(": ");
  out += page.verdict.empty() ? "<header>" : fmt::format("<header data-verdict=\"{}\">", page.verdict);
  out += fmt::format("\n<h1><strong>{}</strong> <span>{}</span></h1>\n", HtmlText(title.substr(0, colon)),
                     colon == std::string_view::npos ? "" : HtmlText(title.substr(colon + 2)));
  out += SectionBody({page.opening}, "", room, false);
  out += "</header>\n";
  if (page.tiles.empty()) return;
  out += "<dl class=\"tiles\">\n";
  for (const Page::Tile& tile : page.tiles)
    out += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>\n", HtmlText(tile.label), HtmlText(tile.value));
  out += "</dl>\n";
}

}  // namespace

std::string RenderHtml(const Page& page) {
  const std::size_t room = RoomForEach(page);
  std::string out;
  AppendHead(page, out);
  out += fmt::format("<body>\n<nav aria-label=\"Sections\"><b>ludus-prof <span>{}</span></b><div>\n", page.command);
  for (std::size_t index = 0; index < page.sections.size(); ++index) {
    const std::string_view title = page.sections[index].section.title;
    out += fmt::format("<a href=\"#s{}\">{}</a>\n", index, HtmlText(title.substr(0, title.find(','))));
  }
  out += "</div></nav>\n<main>\n";
  AppendOpening(page, room, out);
  for (std::size_t index = 0; index < page.sections.size(); ++index) {
    const PageSection& part = page.sections[index];
    out += fmt::format("<section id=\"s{}\">\n<div class=\"heading\"><h2>{}</h2></div>\n{}</section>\n", index,
                       HtmlText(part.section.title), SectionBody(part, page.full_list, room, true));
  }
  return out + fmt::format("</main>\n<script type=\"module\">{}</script>\n</body>\n</html>\n", kPageScript.text);
}

std::string ForChart(std::string_view name) { return ForTerminal(Abridged(name, kLongestName)); }

void WriteRounded(JsonWriter& json, double value) {
  const bool whole = value == std::floor(value) && std::abs(value) < 0x1p53;
  json.Raw(!std::isfinite(value) ? "null" : whole ? fmt::format("{:.0f}", value) : fmt::format("{:.6g}", value));
}

Chart FitChart(std::string_view kind, std::size_t most_bytes, std::size_t detail,
               const std::function<void(JsonWriter& json, std::size_t detail)>& write_fields) {
  while (true) {
    JsonWriter json;
    json.Object([&] { write_fields(json, detail); });
    Chart chart{kind, {}};
    // Nothing in a script element may look like a tag.
    for (const char& byte : json.text()) chart.json += byte == '<' ? "\\u003c" : std::string_view(&byte, 1);
    if (chart.json.size() <= most_bytes || detail == 0) return chart;
    detail = detail * 2 / 3;
  }
}

}  // namespace ludus::trace
