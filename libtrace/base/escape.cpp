#include "libtrace/base/escape.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "libtrace/base/utf8.hpp"

namespace ludus::trace {
namespace {

bool Contains(std::string_view set, char byte) { return set.find(byte) != std::string_view::npos; }

bool IsAlphanumeric(char byte) {
  return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

std::string ShowControls(std::string_view text, std::string_view harmless) {
  std::string shown;
  while (!text.empty()) {
    const auto* const plain =
        std::find_if(text.begin(), text.end(), [](unsigned char byte) { return byte < ' ' || byte > '~'; });
    shown.append(text.data(), static_cast<std::size_t>(plain - text.begin()));
    text.remove_prefix(static_cast<std::size_t>(plain - text.begin()));
    if (text.empty()) break;
    const Utf8Character character = DecodeUtf8(text);
    const char32_t code = character.code;
    const bool control = (code < 0x20 && !Contains(harmless, text[0])) || (code >= 0x7F && code < 0xA0);
    const bool reorders = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    if (control || reorders) {
      shown += code == '\n' ? "\\n" : code == '\t' ? "\\t" : fmt::format("\\u{:04x}", std::uint32_t{code});
    } else {
      AppendUtf8(shown, code);
    }
    text.remove_prefix(character.size);
  }
  return shown;
}

}  // namespace

std::string ForTerminal(std::string_view text) { return ShowControls(text, ""); }

std::string ForMarkdown(std::string_view text) {
  const std::string shown = ForTerminal(text);
  std::string escaped;
  for (std::size_t at = 0; at < shown.size(); ++at) {
    const char byte = shown[at];
    const std::string_view rest = std::string_view(shown).substr(at);
    const bool inside_word = at > 0 && IsAlphanumeric(shown[at - 1]) && rest.size() > 1 && IsAlphanumeric(rest[1]);
    const bool starts_link = rest.starts_with("://") || (byte == '.' && std::string_view(escaped).ends_with("www"));
    if (byte == '<' || byte == '&') {
      escaped += byte == '<' ? "&lt;" : "&amp;";
    } else if (byte == '@' || byte == '#') {  // A code host would make a mention or a link of these.
      escaped.append(1, '\\').append(1, byte).append("&#8203;");
    } else if (Contains("\\`*[]>|~$", byte) || (byte == '_' && !inside_word) || starts_link ||
               (at == 0 && Contains("-+=", byte))) {
      escaped.append(1, '\\').append(1, byte);
    } else {
      escaped += byte;
    }
  }
  return escaped;
}

std::string ForCsv(std::string_view text) {
  std::string field = ShowControls(text, "\t\n");
  const std::size_t first = field.find_first_not_of(" \n");
  if (first != std::string::npos && Contains("=+-@\t", field[first])) field.insert(0, 1, '\'');
  const auto needs_quotes = [](char byte) {
    return byte == ',' || byte == ';' || byte == '"' || byte == '\n' || byte == '\t';
  };
  if (std::none_of(field.begin(), field.end(), needs_quotes)) return field;
  std::string quoted(2 * field.size() + 2, '"');
  char* at = quoted.data() + 1;
  for (const char byte : field) {
    *at = byte;
    at += byte == '"' ? 2 : 1;
  }
  quoted.resize(static_cast<std::size_t>(at + 1 - quoted.data()));
  return quoted;
}

std::string ForXml(std::string_view text) {
  const std::string shown = ForTerminal(text);
  std::string escaped;
  for (std::string_view rest = shown; !rest.empty();) {
    const Utf8Character character = DecodeUtf8(rest);
    if (character.code == 0xFFFE || character.code == 0xFFFF) {  // Not allowed in XML, even as references.
      escaped += fmt::format("\\u{:04x}", std::uint32_t{character.code});
    } else if (Contains("<>&\"'", rest[0])) {
      escaped += fmt::format("&#{};", int{rest[0]});
    } else {
      escaped += rest.substr(0, character.size);
    }
    rest.remove_prefix(character.size);
  }
  return escaped;
}

std::string ForShell(const std::vector<std::string>& words) {
  const auto is_plain = [](char byte) { return IsAlphanumeric(byte) || Contains("-_./=:,+%@", byte); };
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    if (!word.empty() && std::all_of(word.begin(), word.end(), is_plain)) {
      line += word;
      continue;
    }
    line += '\'';
    for (const char byte : word) line += byte == '\'' ? std::string("'\\''") : std::string(1, byte);
    line += '\'';
  }
  return line;
}

std::vector<std::string> FromShell(std::string_view line) {
  std::vector<std::string> words(line.empty() ? 0 : 1);
  bool quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '\'') {
      quoted = !quoted;
    } else if (line[at] == ' ' && !quoted) {
      words.emplace_back();
    } else {
      words.back() += line[line[at] == '\\' && !quoted && at + 1 < line.size() ? ++at : at];
    }
  }
  return words;
}

}  // namespace ludus::trace
