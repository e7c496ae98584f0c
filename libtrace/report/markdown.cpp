#include "libtrace/base/escape.hpp"
#include "libtrace/report/document.hpp"

namespace ludus::trace {
namespace {

// Leading spaces carry the depth of a tree, and Markdown would drop them.
std::string Indented(std::string_view text) {
  std::string cell;
  for (; text.starts_with("  "); text.remove_prefix(2)) cell += "&emsp;";
  return cell + ForMarkdown(text);
}

void AppendTable(const TextTable& table, std::string& out) {
  out += '\n';
  for (const TextColumn& column : table.columns) out.append("| ").append(ForMarkdown(column.title)).append(" ");
  out += "|\n";
  for (const TextColumn& column : table.columns) out += column.align == TextColumn::kRight ? "|--:" : "|:--";
  out += "|\n";
  for (const std::vector<std::string>& row : table.rows) {
    for (const std::string& text : row) out.append("| ").append(Indented(text)).append(" ");
    out += "|\n";
  }
}

void AppendLines(const std::vector<std::string>& lines, std::string& out) {
  for (const std::string& line : lines) out.append("\n").append(Indented(line)).append("\n");
}

}  // namespace

std::string RenderMarkdown(const Document& document) {
  std::string out;
  for (const Section& section : document) {
    if (!section.title.empty())
      out.append(out.empty() ? "## " : "\n### ").append(ForMarkdown(section.title)).append("\n");
    AppendLines(section.lines, out);
    if (!section.table.rows.empty()) AppendTable(section.table, out);
    AppendLines(section.notes, out);
  }
  return out;
}

}  // namespace ludus::trace
