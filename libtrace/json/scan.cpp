#include "libtrace/json/scan.hpp"

#include "libtrace/base/utf8.hpp"
#include "libtrace/json/view.hpp"

namespace ludus::trace::json {

std::size_t StringSize(std::string_view text) {
  for (std::size_t at = 0; (at = text.find('"', at + 1)) != std::string_view::npos;) {
    if (text[at - 1] != '\\' || (at - 1 - text.find_last_not_of('\\', at - 1)) % 2 == 0) return at + 1;
  }
  return kUnended;
}

std::size_t ValueSize(std::string_view text) { return ValueScanner().SizeIn(text); }

std::size_t ValueScanner::SizeIn(std::string_view text) {
  std::size_t at = scanned_;
  std::size_t depth = depth_;
  while (at < text.size()) {
    const char byte = text[at];
    if (byte == '"') {
      const std::size_t size = StringSize(text.substr(at));
      if (size == kUnended) break;
      at += size;
      if (depth == 0) return at;
      continue;
    }
    const bool closes = byte == '}' || byte == ']';
    if (depth == 0 && (closes || byte == ',' || byte == ':' || IsJsonSpace(byte))) return at;
    ++at;
    if (byte == '{' || byte == '[') ++depth;
    if (closes && --depth == 0) return at;
  }
  scanned_ = at;
  depth_ = depth;
  return kUnended;
}

std::size_t SoundEscapeSize(std::string_view text) {
  if (text.size() < 2) return 0;
  switch (text[1]) {
    case '"':
    case '\\':
    case '/':
    case 'b':
    case 'f':
    case 'n':
    case 'r':
    case 't': return 2;
    default: break;
  }
  const std::optional<char32_t> code = UnicodeEscape(text);
  if (!code || IsLowSurrogate(*code)) return 0;
  if (!IsHighSurrogate(*code)) return 6;
  return IsLowSurrogate(UnicodeEscape(text.substr(6)).value_or(0)) ? 12 : 0;
}

}  // namespace ludus::trace::json
