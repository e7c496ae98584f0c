#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ludus::test {

// A JSON value, parsed strictly by simdjson and not by the code under test. Asking for what is not there throws.
class Json {
 public:
  static Json Parse(const std::string& text);

  [[nodiscard]] const Json& operator[](const std::string& key) const;
  [[nodiscard]] const Json& At(std::size_t index) const { return items_.at(index); }
  [[nodiscard]] bool Has(const std::string& key) const;
  [[nodiscard]] const std::vector<Json>& Items() const { return items_; }
  [[nodiscard]] std::size_t Size() const { return items_.size(); }

  // The first element of an array whose `key` is this string.
  [[nodiscard]] const Json& Named(const std::string& name, const std::string& key = "name") const;
  // That string of each element that has it.
  [[nodiscard]] std::vector<std::string> Column(const std::string& key = "name") const;

  [[nodiscard]] bool IsNull() const { return text_ == "null"; }
  [[nodiscard]] std::int64_t Int() const;
  [[nodiscard]] double Real() const;
  [[nodiscard]] const std::string& String() const;
  // Without white space; integers keep every digit.
  [[nodiscard]] const std::string& Text() const { return text_; }

 private:
  struct Builder;

  std::string text_;
  std::string string_;
  std::vector<std::string> keys_;
  std::vector<Json> items_;
};

}  // namespace ludus::test
