#include "libtrace/report/table.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "libtrace/base/escape.hpp"
#include "libtrace/base/units.hpp"

namespace ludus::trace {
namespace {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

bool Applies(const Column& column, const void* row) { return !column.applies || column.applies(row); }

std::string CsvField(const Column& column, const void* row) {
  if (!Applies(column, row)) return "";
  return std::visit<std::string>(
      Overloaded{[](std::monostate) { return ""; }, [](bool truth) { return truth ? "true" : "false"; },
                 [](Int128 integer) { return fmt::to_string(integer); },
                 [](Number number) { return std::isfinite(number.Approximate()) ? number.ToString() : ""; },
                 [](const JsonText& json) { return json.text; }, [](const std::string& text) { return ForCsv(text); },
                 [](const std::vector<std::string>& words) { return ForCsv(ForShell(words)); }},
      column.cell(row));
}

std::string TextField(const Column& column, const void* row) {
  if (!Applies(column, row)) return "";
  if (column.wording) return column.wording(row);
  const auto in_unit = [&](Number number) {
    if (column.unit == kPercentUnit) return fmt::format("{:.1f}%", number.Approximate());
    return column.unit == kIndexUnit ? number.ToString() : FormatValue(number, column.unit);
  };
  return std::visit<std::string>(
      Overloaded{[&](std::monostate) { return column.null_text; }, [](bool truth) { return truth ? "yes" : "no"; },
                 [&](Int128 integer) { return in_unit(Number::Nearest(integer)); }, in_unit,
                 [](const JsonText& json) { return json.text; }, [](const std::string& text) { return text; },
                 [](const std::vector<std::string>& words) { return ForShell(words); }},
      column.cell(row));
}

template <class FieldOf>
std::string CsvLine(const std::vector<Column>& columns, FieldOf field_of) {
  std::string line;
  for (const Column& column : columns) {
    if (column.in_csv) line.append(field_of(column)).push_back(',');
  }
  line.back() = '\n';
  return line;
}

const Column* CsvColumn(const std::vector<Column>& columns, std::string_view key) {
  const auto found = std::find_if(columns.begin(), columns.end(),
                                  [&](const Column& column) { return column.in_csv && column.key == key; });
  return found == columns.end() ? nullptr : &*found;
}

}  // namespace

void Table::Limit(std::size_t most_rows, std::size_t all_rows) {
  rows.resize(std::min(rows.size(), most_rows));
  section.table.hidden_rows = all_rows - rows.size();
  if (section.table.hidden_rows > 0) section.notes.push_back(HiddenRowsNote(section.table));
}

std::optional<std::string> NullIfEmpty(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional<std::string>(text);
}

std::optional<double> PercentOf(Int128 part, Int128 whole) {
  return whole > 0 ? std::optional(100 * static_cast<double>(part) / static_cast<double>(whole)) : std::nullopt;
}

void WriteJsonRow(JsonWriter& json, const Table& table, const void* row) {
  const Overloaded write{[&](std::monostate) { json.Null(); }, [&](const JsonText& value) { json.Raw(value.text); },
                         [&](const auto& value) { json.Value(value); }};
  json.Object([&] {
    for (const Column& column : table.columns) {
      if (!column.in_json || !Applies(column, row)) continue;
      json.Key(column.key);
      std::visit(write, column.cell(row));
    }
  });
}

void WriteJson(JsonWriter& json, const Table& table) {
  if (!table.is_record) json.Open('[');
  for (const void* row : table.rows) WriteJsonRow(json, table, row);
  if (!table.is_record) json.Close(']');
  if (table.is_record && table.rows.empty()) json.Null();
}

std::string CsvRow(const Table& table, const void* row) {
  return CsvLine(table.columns, [&](const Column& column) { return CsvField(column, row); });
}

std::string RenderCsv(const std::vector<Table>& tables) {
  std::vector<Column> header = tables.front().columns;
  for (auto table = tables.begin() + 1; table != tables.end(); ++table) {
    for (const Column& column : table->columns) {
      if (CsvColumn(header, column.key) == nullptr) header.push_back(column);
    }
  }
  std::string out = CsvLine(header, [](const Column& column) { return ForCsv(column.key); });
  for (const Table& table : tables) {
    for (const void* row : table.rows) {
      out += CsvLine(header, [&](const Column& wanted) {
        const Column* column = CsvColumn(table.columns, wanted.key);
        return column != nullptr ? CsvField(*column, row) : "";
      });
    }
  }
  return out;
}

std::vector<std::string> TextRow(const Table& table, const void* row) {
  std::vector<std::string> texts;
  for (const auto& [place, index] : table.shown) texts.push_back(TextField(table.columns[index], row));
  return texts;
}

Section SectionOf(const Table& table) {
  Section section = table.section;
  for (const auto& [place, index] : table.shown) section.table.columns.push_back(table.columns[index].heading);
  if (table.shown.empty()) return section;
  for (const void* row : table.rows) section.table.rows.push_back(TextRow(table, row));
  return section;
}

}  // namespace ludus::trace
