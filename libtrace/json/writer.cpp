#include "libtrace/json/writer.hpp"

#include <utility>

#include <fmt/format.h>

#include "libtrace/base/utf8.hpp"

namespace ludus::trace {

void AppendQuoted(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    if (const char byte = text[0]; byte >= ' ' && byte <= '~') {
      if (byte == '"' || byte == '\\') out += '\\';
      out += byte;
      text.remove_prefix(1);
      continue;
    }
    const Utf8Character character = DecodeUtf8(text);
    text.remove_prefix(character.size);
    const char32_t code = character.code;
    if (code == '\n') {
      out += "\\n";
    } else if (code < 0x20 || (code >= 0x7F && code < 0xA0)) {  // The second range can drive a terminal.
      out += fmt::format("\\u{:04x}", std::uint32_t{code});
    } else {
      AppendUtf8(out, code);
    }
  }
  out += '"';
}

std::string Quoted(std::string_view text) {
  std::string quoted;
  AppendQuoted(quoted, text);
  return quoted;
}

void JsonWriter::Separate() {
  if (std::exchange(after_key_, false)) return;
  if (!std::exchange(first_, false)) text_ += ',';
  if (depth_ > 0 && depth_ <= line_depth_) text_.append("\n").append(std::size_t{2} * depth_, ' ');
}

JsonWriter& JsonWriter::Key(std::string_view key) {
  Separate();
  AppendQuoted(text_, key);
  text_ += ':';
  after_key_ = true;
  return *this;
}

JsonWriter& JsonWriter::Raw(std::string_view json) {
  Separate();
  text_ += json;
  return *this;
}

JsonWriter& JsonWriter::Value(Int128 number) { return Raw(fmt::format("{}", number)); }

JsonWriter& JsonWriter::Open(char bracket) {
  Separate();
  text_ += bracket;
  ++depth_;
  first_ = true;
  return *this;
}

JsonWriter& JsonWriter::Close(char bracket) {
  --depth_;
  if (!std::exchange(first_, false) && depth_ < line_depth_) text_.append("\n").append(std::size_t{2} * depth_, ' ');
  text_ += bracket;
  return *this;
}

std::string JsonWriter::Take() { return std::exchange(text_, {}); }

}  // namespace ludus::trace
