#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

// A report for people, before it is laid out as text, Markdown or HTML. Nothing in it is escaped yet.

namespace ludus::trace {

struct Column {
  enum Align { kLeft, kRight };

  std::string title;
  Align align = kRight;
  unsigned dispensable = 0;  // In a narrow terminal the highest goes first; 0 stays.
  bool wraps = false;        // For the last column: prose, to be wrapped rather than shortened.
};

struct Table {
  std::vector<Column> columns;  // What is long, such as a name, comes last.
  std::vector<std::vector<std::string>> rows{};
  std::size_t hidden_rows = 0;
};

struct Section {
  std::string title;
  std::vector<std::string> lines{};
  Table table{};
  std::vector<std::string> notes{};  // After the table.
};

using Document = std::vector<Section>;

struct TerminalStyle {
  std::optional<std::size_t> width;
  bool colour = false;
};

std::string RenderText(const Document& document, TerminalStyle style);
std::string RenderMarkdown(const Document& document);

}  // namespace ludus::trace
