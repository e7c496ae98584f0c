#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "libtrace/json/writer.hpp"
#include "libtrace/report/document.hpp"

// The one table from which every format of a report follows. A column is declared once:
//
//   TableOf table(summary.spans);
//   table.Add("p50_ns", &SpanRow::spread, &Spread::p50_ns).Show(5, "p50", "ns");
//
// JSON and CSV have the columns in the order in which they were added. Text, Markdown and HTML have those that are
// shown, in the order of their places. A table only points to its rows, so they must outlive it.

namespace ludus::trace {

// A value that is already spelt as JSON.
struct JsonText {
  std::string text;
};

// The first alternative is null, which stands for what was not measured. The list holds the words of a command.
using Cell = std::variant<std::monostate, bool, Int128, Number, JsonText, std::string, std::vector<std::string>>;

// Units beside those that FormatValue knows.
inline constexpr const char* kPercentUnit = "percent of the whole";
inline constexpr const char* kIndexUnit = "index";

// The place of a column of names or of prose.
inline constexpr int kLastPlace = 1000;

struct Column {
  std::string key;
  std::function<Cell(const void* row)> cell;
  bool in_json = true;
  bool in_csv = true;
  std::function<bool(const void* row)> applies{};

  TextColumn heading{};
  std::string unit{};
  const char* null_text = "-";
  std::function<std::string(const void* row)> wording{};
};

struct Table {
  std::vector<Column> columns;
  std::multimap<int, std::size_t> shown;  // From a place to the index of a column.
  std::vector<const void*> rows;
  bool is_record = false;  // JSON has the object of its one row, or null, in place of a list.
  Section section{};       // The title, lines and notes that people read around it.

  // Keeps at most `most_rows` rows, and adds a note if that is fewer than `all_rows`.
  void Limit(std::size_t most_rows, std::size_t all_rows);
  void Limit(std::size_t most_rows) { Limit(most_rows, rows.size()); }
};

void WriteJson(JsonWriter& json, const Table& table);
// Several tables share one header, which has each of their keys once.
std::string RenderCsv(const std::vector<Table>& tables);
Section SectionOf(const Table& table);

// For rows that are too many to hold. They come after what the functions above give for the table without rows.
void WriteJsonRow(JsonWriter& json, const Table& table, const void* row);
std::string CsvRow(const Table& table, const void* row);
std::vector<std::string> TextRow(const Table& table, const void* row);

// Declares the columns of a table whose rows are of one type.
template <class Row>
class TableOf : public Table {
 public:
  TableOf() = default;
  explicit TableOf(const std::vector<Row>& items) { AddRows(items); }
  explicit TableOf(const std::optional<Row>& record) {
    is_record = true;
    if (record) rows.push_back(&*record);
  }

  TableOf& AddRows(const std::vector<Row>& items) {
    for (const Row& item : items) rows.push_back(&item);
    return *this;
  }
  TableOf& AddRows(const std::vector<const Row*>& items) {
    rows.insert(rows.end(), items.begin(), items.end());
    return *this;
  }

  // The steps lead from a row to the value, and each is a member or a function. An empty optional on the way gives
  // null. A value may be a Table, which only JSON can hold. A column without a key is only for people.
  template <class... Steps>
  TableOf& Add(const std::string& key, Steps... steps) {
    using Value = typename decltype(Follow(std::declval<const Row&>(), steps...))::value_type;
    constexpr bool kIsText = std::is_convertible_v<Value, std::string_view> || std::is_same_v<Value, bool>;
    const auto cell = OnRow([steps...](const Row& row) {
      const std::optional<Value> value = Follow(row, steps...);
      return value ? ToCell(*value) : Cell();
    });
    columns.push_back({key, cell, !key.empty(), !key.empty() && !std::is_base_of_v<Table, Value>});
    return Set(columns.back().heading.align, kIsText ? TextColumn::kLeft : TextColumn::kRight);
  }

  // An object whose keys come from the trace, which only JSON can hold.
  TableOf& AddObject(const std::string& key, std::function<void(JsonWriter&, const Row&)> write_fields) {
    const auto object = [write_fields = std::move(write_fields)](const Row& row) {
      JsonWriter json;
      return JsonText{json.Object([&] { write_fields(json, row); }).Take()};
    };
    return Add(key, object).NotInCsv();
  }

  // The rest apply to the column that was added last.

  TableOf& NotInCsv() { return Set(columns.back().in_csv, false); }
  TableOf& NotInJson() { return Set(columns.back().in_json, false); }
  // In other rows, JSON leaves the key out, and the other formats leave the cell blank.
  template <class Predicate>
  TableOf& OnlyIf(Predicate applies) {
    return Set(columns.back().applies, OnRow(applies));
  }

  // Shows the column to people, unless the place is 0.
  TableOf& Show(int place, std::string title, std::string unit = "") {
    if (place != 0) shown.emplace(place, columns.size() - 1);
    return Set(columns.back().heading.title, std::move(title)).Set(columns.back().unit, std::move(unit));
  }
  // What people read, where the value and the unit do not say it all.
  template <class Wording>
  TableOf& As(Wording wording) {
    return Set(columns.back().wording, OnRow(wording));
  }
  TableOf& BlankIfNull() { return Set(columns.back().null_text, ""); }
  TableOf& Droppable(unsigned rank) { return Set(columns.back().heading.drop_rank, rank); }
  TableOf& Wrapped() { return Set(columns.back().heading.wraps, true); }

 private:
  template <class Value, class... Steps>
  static auto Follow(const std::optional<Value>& value, const Steps&... steps) {
    return value ? Follow(*value, steps...) : std::nullopt;
  }
  template <class Value, class... Steps>
  static auto Follow(const Value& value, const Steps&... steps) {
    if constexpr (sizeof...(steps) == 0) {
      return std::optional(value);
    } else {
      return [&](const auto& step, const auto&... rest) { return Follow(std::invoke(step, value), rest...); }(steps...);
    }
  }

  template <class Value>
  static Cell ToCell(const Value& value) {
    if constexpr (std::is_convertible_v<Value, std::string_view>) {
      return std::string(value);
    } else if constexpr (std::is_floating_point_v<Value>) {
      return Number::Real(value);
    } else if constexpr (std::is_base_of_v<Table, Value>) {
      JsonWriter json;
      WriteJson(json, value);
      return JsonText{json.Take()};
    } else {
      return value;
    }
  }

  template <class Function>
  static auto OnRow(Function function) {
    return [function](const void* row) { return std::invoke(function, *static_cast<const Row*>(row)); };
  }

  template <class Field, class Value>
  TableOf& Set(Field& field, Value value) {
    field = std::move(value);
    return *this;
  }
};

// A step for text that is empty when it is not known.
std::optional<std::string> NullIfEmpty(std::string_view text);
// For a column in kPercentUnit.
std::optional<double> PercentOf(Int128 part, Int128 whole);

}  // namespace ludus::trace
