#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

// A report for people, before it is laid out as text, Markdown or HTML. Nothing in it is escaped yet.

namespace ludus::trace {

struct TextColumn {
  enum Align { kLeft, kRight };

  std::string title;
  Align align = kRight;
  unsigned drop_rank = 0;  // A narrow terminal drops the column of the highest rank first, and never one of rank 0.
  bool wraps = false;      // If the last column is too wide, it is wrapped rather than shortened.
};

// The cells of a Table (table.hpp), put into words.
struct TextTable {
  std::vector<TextColumn> columns;  // What is long, such as a name, comes last.
  std::vector<std::vector<std::string>> rows{};
  std::size_t hidden_rows = 0;
};

struct Section {
  std::string title;
  std::vector<std::string> lines{};
  TextTable table{};
  std::vector<std::string> notes{};  // After the table.
};

std::string HiddenRowsNote(const TextTable& table);

using Document = std::vector<Section>;

struct TerminalStyle {
  std::optional<std::size_t> width;
  bool colour = false;
};

std::string RenderText(const Document& document, TerminalStyle style);
std::string RenderMarkdown(const Document& document);

}  // namespace ludus::trace
