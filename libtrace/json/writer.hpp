#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/base/number.hpp"

namespace ludus::trace {

// Appends a strict JSON string, whatever bytes the text holds.
void AppendQuoted(std::string& out, std::string_view text);
std::string Quoted(std::string_view text);

// Builds strict JSON and places the commas. Fields written outside any object make a member list.
class JsonWriter {
 public:
  // Containers less than `line_depth` deep get a line for each item.
  explicit JsonWriter(unsigned line_depth = 0) : line_depth_(line_depth) {}

  JsonWriter& Key(std::string_view key);
  JsonWriter& Raw(std::string_view json);
  JsonWriter& Null() { return Raw("null"); }
  JsonWriter& Value(std::string_view text) { return Raw(Quoted(text)); }
  JsonWriter& Value(Number number) { return Raw(number.ToString()); }
  JsonWriter& Value(double number) { return Value(Number::Real(number)); }
  JsonWriter& Value(Int128 number);
  template <std::integral Integer>
  JsonWriter& Value(Integer number) {
    if constexpr (std::same_as<Integer, bool>) {
      return Raw(number ? "true" : "false");
    } else {
      return Value(Int128{number});
    }
  }
  template <class Item>
  JsonWriter& Value(const std::optional<Item>& item) {
    return item ? Value(*item) : Null();
  }
  template <class Item>
  JsonWriter& Value(const std::vector<Item>& items) {
    Open('[');
    for (const Item& item : items) Value(item);
    return Close(']');
  }

  template <class Item>
  JsonWriter& Field(std::string_view key, const Item& item) {
    return Key(key).Value(item);
  }

  template <class WriteFields>
  JsonWriter& Object(WriteFields write_fields) {
    Open('{');
    write_fields();
    return Close('}');
  }

  // A field that holds one object for each item.
  template <class Items, class WriteFields>
  JsonWriter& Objects(std::string_view key, const Items& items, WriteFields write_fields) {
    Key(key).Open('[');
    for (const auto& item : items) Object([&] { write_fields(item); });
    return Close(']');
  }

  JsonWriter& Open(char bracket);
  JsonWriter& Close(char bracket);

  [[nodiscard]] const std::string& text() const { return text_; }
  // Hands over what has been written so far; the writer carries on where it was.
  std::string Take();

 private:
  void Separate();

  std::string text_;
  unsigned line_depth_;
  unsigned depth_ = 0;
  bool first_ = true;
  bool after_key_ = false;
};

}  // namespace ludus::trace
