#include "libtrace/json/view.hpp"

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "libtrace/base/utf8.hpp"
#include "libtrace/json/scan.hpp"

namespace ludus::trace {
namespace {

// Removes the next value, and whatever separates it from the one before.
JsonView TakeValue(std::string_view& text) {
  while (!text.empty() && (IsJsonSpace(text[0]) || text[0] == ',' || text[0] == ':')) text.remove_prefix(1);
  const JsonView value(text.substr(0, json::ValueSize(text)));
  text.remove_prefix(value.text().size());
  return value;
}

char Unescape(char letter) {
  switch (letter) {
    case 'b': return '\b';
    case 'f': return '\f';
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    default: return letter;
  }
}

bool HasEscapes(JsonView string) { return string.text().find('\\') != std::string_view::npos; }

}  // namespace

std::optional<char32_t> UnicodeEscape(std::string_view text) {
  if (text.size() < 6 || !text.starts_with("\\u")) return std::nullopt;
  std::uint16_t code = 0;
  if (std::from_chars(text.data() + 2, text.data() + 6, code, 16).ptr != text.data() + 6) return std::nullopt;
  return code;
}

std::string JsonView::String() const {
  std::string result;
  std::string_view rest = IsString() ? Inside() : "";
  for (std::size_t escape = 0; (escape = rest.find('\\')) != std::string_view::npos && escape + 1 < rest.size();) {
    result.append(rest.substr(0, escape));
    rest.remove_prefix(escape);
    std::optional<char32_t> code = UnicodeEscape(rest);
    if (!code) {
      result += Unescape(rest[1]);
      rest.remove_prefix(2);
      continue;
    }
    rest.remove_prefix(6);
    if (const char32_t low = UnicodeEscape(rest).value_or(0); IsHighSurrogate(*code) && IsLowSurrogate(low)) {
      code = JoinSurrogates(*code, low);
      rest.remove_prefix(6);
    }
    AppendUtf8(result, *code);
  }
  return result.append(rest);
}

std::optional<std::string> JsonView::Label() const {
  if (IsString()) return String();
  return IsNumber() ? std::optional(CanonicalNumber(text_)) : std::nullopt;
}

std::optional<Number> JsonView::AsNumber() const { return IsString() ? ParseNumber(String()) : ParseNumber(text_); }

std::optional<std::int64_t> JsonView::Scaled(int shift) const {
  return IsString() ? ParseScaled(String(), shift) : ParseScaled(text_, shift);
}

JsonView JsonView::operator[](std::string_view key) const {
  return IsObject() ? FindMember(Inside(), key) : JsonView{};
}

std::vector<JsonMember> JsonView::Members() const { return DistinctMembers(IsObject() ? Inside() : ""); }

std::vector<JsonView> JsonView::Elements() const {
  std::vector<JsonView> elements;
  std::string_view rest = IsArray() ? Inside() : "";
  for (JsonView element; (element = TakeValue(rest)).Exists();) elements.push_back(element);
  return elements;
}

bool JsonMember::Is(std::string_view name) const {
  return key.Inside() == name ? !HasEscapes(key)
                              : key.Inside().size() > name.size() && HasEscapes(key) && key.String() == name;
}

std::optional<JsonMember> TakeMember(std::string_view& members) {
  JsonMember member;
  member.key = TakeValue(members);
  member.value = TakeValue(members);
  return member.value.Exists() ? std::optional(member) : std::nullopt;
}

JsonView FindMember(std::string_view members, std::string_view key) {
  JsonView found;
  while (const std::optional<JsonMember> member = TakeMember(members)) {
    if (member->Is(key)) found = member->value;
  }
  return found;
}

std::vector<JsonMember> DistinctMembers(std::string_view members) {
  std::vector<JsonMember> all;
  while (const std::optional<JsonMember> member = TakeMember(members)) all.push_back(*member);

  // Nearly every list is short and has no repeats: find that out without a map.
  bool plain = all.size() <= 16;
  for (auto member = all.begin(); plain && member != all.end(); ++member) {
    plain = !HasEscapes(member->key) && std::none_of(all.begin(), member, [&](const JsonMember& earlier) {
      return earlier.key.text() == member->key.text();
    });
  }
  if (plain) return all;

  std::vector<JsonMember> distinct;
  std::unordered_map<std::string, std::size_t> places;
  for (const JsonMember& member : all) {
    const auto [place, added] = places.try_emplace(member.key.String(), distinct.size());
    if (added) distinct.push_back(member);
    distinct[place->second].value = member.value;
  }
  return distinct;
}

std::string MergeMembers(std::string_view first, std::string_view second) {
  if (first.empty() || second.empty()) return std::string(first.empty() ? second : first);
  const std::string both = std::string(first).append(",").append(second);
  std::string merged;
  for (const JsonMember& member : DistinctMembers(both)) AppendMember(merged, member);
  return merged;
}

void AppendMember(std::string& members, const JsonMember& member) {
  if (!members.empty()) members += ',';
  members.append(member.key.text()).append(":");
  AppendMinified(members, member.value.text());
}

void AppendMinified(std::string& out, std::string_view json) {
  std::size_t copied = 0;
  for (std::size_t at = 0; at < json.size();) {
    if (IsJsonSpace(json[at])) {
      out.append(json.substr(copied, at - copied));
      copied = at + 1;
    }
    at += json[at] == '"' ? std::min(json::StringSize(json.substr(at)), json.size() - at) : 1;
  }
  out.append(json.substr(copied));
}

}  // namespace ludus::trace
