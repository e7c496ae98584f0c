#include <algorithm>
#include <cstdint>
#include <numeric>

#include "libtrace/base/escape.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/report/document.hpp"

namespace ludus::trace {
namespace {

constexpr std::size_t kGap = 2;
constexpr std::size_t kRoomForNames = 28;

// How many terminal cells a character takes. wcwidth would make a report depend on the locale.
std::size_t CellsOf(char32_t code) {
  const auto within = [code](char32_t low, char32_t high) { return code >= low && code <= high; };
  if (within(0x300, 0x36F) || within(0x200B, 0x200F) || within(0xFE00, 0xFE0F)) return 0;
  const bool wide = within(0x1100, 0x115F) || within(0x2E80, 0xA4CF) || within(0xAC00, 0xD7A3) ||
                    within(0xF900, 0xFAFF) || within(0xFF00, 0xFF60) || within(0x1F300, 0x1FAFF) ||
                    within(0x20000, 0x3FFFD);
  return wide ? 2 : 1;
}

struct Prefix {
  std::size_t bytes = 0;
  std::size_t cells = 0;
};

Prefix LongestPrefix(std::string_view text, std::size_t most_cells) {
  Prefix prefix;
  while (prefix.bytes < text.size()) {
    const Utf8Character character = DecodeUtf8(text.substr(prefix.bytes));
    if (prefix.cells + CellsOf(character.code) > most_cells) break;
    prefix = {prefix.bytes + character.size, prefix.cells + CellsOf(character.code)};
  }
  return prefix;
}

std::size_t WidthOf(std::string_view text) { return LongestPrefix(text, SIZE_MAX).cells; }

// Both ends of a long name say more than its middle does.
std::string Shorten(std::string_view text, std::size_t cells) {
  const std::size_t width = WidthOf(text);
  if (width <= cells || cells < 4) return std::string(text);
  const Prefix head = LongestPrefix(text, cells / 2);
  const Prefix dropped = LongestPrefix(text, width - (cells - head.cells - 1) + 1);
  return std::string(text.substr(0, head.bytes)).append("…").append(text.substr(dropped.bytes));
}

std::string Wrap(std::string_view text, std::size_t cells, std::size_t indent) {
  std::string wrapped;
  for (Prefix fits; cells >= 4 && (fits = LongestPrefix(text, cells)).bytes < text.size();) {
    const std::size_t space = text.rfind(' ', fits.bytes);
    const bool at_space = space != std::string_view::npos && space > text.find_first_not_of(' ');
    wrapped.append(text.substr(0, at_space ? space : fits.bytes)).append("\n").append(indent, ' ');
    text.remove_prefix(at_space ? space + 1 : fits.bytes);
  }
  return wrapped.append(text);
}

std::string Styled(std::string_view text, std::string_view code, TerminalStyle style) {
  return style.colour ? std::string("\x1b[").append(code).append("m").append(text).append("\x1b[0m")
                      : std::string(text);
}

// The width of each column, with the gap after it. A column that is blank or does not fit gets 0, which hides it.
std::vector<std::size_t> FitColumns(const TextTable& table, const std::vector<std::vector<std::string>>& rows,
                                    std::size_t width) {
  std::vector<std::size_t> widths(table.columns.size());
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].empty() ? 0 : WidthOf(row[column]) + kGap);
    }
  }
  for (std::size_t column = 0; column + 1 < widths.size(); ++column) {
    const auto is_blank = [&](const std::vector<std::string>& row) { return row[column].empty(); };
    if (std::all_of(rows.begin() + 1, rows.end(), is_blank)) widths[column] = 0;
  }
  const auto fixed = [&] { return std::accumulate(widths.begin(), widths.end() - 1, kGap); };
  while (fixed() + std::min(widths.back(), kRoomForNames) > width) {
    std::size_t victim = widths.size() - 1;
    for (std::size_t column = 0; column + 1 < widths.size(); ++column) {
      if (widths[column] > 0 && table.columns[column].drop_rank > table.columns[victim].drop_rank) victim = column;
    }
    if (victim == widths.size() - 1) break;
    widths[victim] = 0;
  }
  widths.back() = width - std::min(width, fixed());
  return widths;
}

void AppendTable(const TextTable& table, TerminalStyle style, std::string& out) {
  std::vector<std::vector<std::string>> rows(1);
  for (const TextColumn& column : table.columns) rows[0].push_back(column.title);
  rows.insert(rows.end(), table.rows.begin(), table.rows.end());
  for (std::vector<std::string>& row : rows) std::transform(row.begin(), row.end(), row.begin(), ForTerminal);
  const std::vector<std::size_t> widths = FitColumns(table, rows, style.width.value_or(SIZE_MAX));
  for (const std::vector<std::string>& row : rows) {
    std::string line(kGap, ' ');
    for (std::size_t column = 0; column + 1 < row.size(); ++column) {
      if (widths[column] == 0) continue;
      const std::size_t padding = widths[column] - kGap - WidthOf(row[column]);
      const bool right = table.columns[column].align == TextColumn::kRight;
      line.append(right ? padding : 0, ' ').append(row[column]).append(kGap + (right ? 0 : padding), ' ');
    }
    line += table.columns.back().wraps ? Wrap(row.back(), widths.back(), WidthOf(line))
                                       : Shorten(row.back(), widths.back());
    line.erase(line.find_last_not_of(' ') + 1);
    if (&row != rows.data()) {
      out += line + '\n';
    } else if (!line.empty()) {
      out += Styled(line, "2", style) + '\n';
    }
  }
}

}  // namespace

std::string RenderText(const Document& document, TerminalStyle style) {
  const std::size_t width = style.width.value_or(SIZE_MAX);
  std::string out;
  const auto append_lines = [&](const std::vector<std::string>& lines) {
    for (const std::string& line : lines)
      out.append(kGap, ' ').append(Wrap(ForTerminal(line), width - 2 * kGap, 2 * kGap)).append("\n");
  };
  for (const Section& section : document) {
    if (!out.empty()) out += '\n';
    if (!section.title.empty()) out += Styled(Wrap(ForTerminal(section.title), width - kGap, kGap), "1", style) + '\n';
    append_lines(section.lines);
    if (!section.table.rows.empty()) AppendTable(section.table, style, out);
    append_lines(section.notes);
  }
  return out;
}

}  // namespace ludus::trace
