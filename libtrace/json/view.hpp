#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/base/number.hpp"

namespace ludus::trace {

struct JsonMember;

// Decodes, on demand, JSON text that a reader has already validated. On any other text it gives nonsense, but stays
// in bounds. A view of nothing stands for an absent value, so that lookups chain.
class JsonView {
 public:
  JsonView() = default;
  explicit JsonView(std::string_view text) : text_(text) {}

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] bool Exists() const { return !text_.empty(); }
  [[nodiscard]] bool IsObject() const { return text_.starts_with('{'); }
  [[nodiscard]] bool IsArray() const { return text_.starts_with('['); }
  [[nodiscard]] bool IsString() const { return text_.size() >= 2 && text_[0] == '"'; }
  [[nodiscard]] bool IsNumber() const { return Exists() && (text_[0] == '-' || (text_[0] >= '0' && text_[0] <= '9')); }
  [[nodiscard]] bool IsTrue() const { return text_ == "true"; }
  // Without its quotes or brackets.
  [[nodiscard]] std::string_view Inside() const { return text_.size() < 2 ? "" : text_.substr(1, text_.size() - 2); }

  // Empty unless it is a string.
  [[nodiscard]] std::string String() const;
  // A string's text or a number's canonical digits: the form in which names and ids are compared.
  [[nodiscard]] std::optional<std::string> Label() const;
  // These three accept a number in quotes too.
  [[nodiscard]] std::optional<Number> AsNumber() const;
  [[nodiscard]] std::optional<std::int64_t> Scaled(int shift) const;
  [[nodiscard]] std::optional<std::int64_t> Integer() const { return Scaled(0); }

  [[nodiscard]] JsonView operator[](std::string_view key) const;
  [[nodiscard]] std::vector<JsonMember> Members() const;
  [[nodiscard]] std::vector<JsonView> Elements() const;

 private:
  std::string_view text_;
};

struct JsonMember {
  JsonView key;
  JsonView value;

  [[nodiscard]] bool Is(std::string_view name) const;
};

// A member list is an object without its braces: the form in which events carry arguments.

// Removes the first member from the list.
std::optional<JsonMember> TakeMember(std::string_view& members);
// Of repeated keys the last wins, here and below.
JsonView FindMember(std::string_view members, std::string_view key);
std::vector<JsonMember> DistinctMembers(std::string_view members);
std::string MergeMembers(std::string_view first, std::string_view second);

// Appends without white space, after a comma if the list is not empty.
void AppendMember(std::string& members, const JsonMember& member);
void AppendMinified(std::string& out, std::string_view json);

// The four hexadecimal digits of the \u escape at the front of the text, if one is there.
std::optional<char32_t> UnicodeEscape(std::string_view text);

inline bool IsJsonSpace(char byte) { return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t'; }

}  // namespace ludus::trace
