#include "libtrace/base/utf8.hpp"

#include <algorithm>

namespace ludus::trace {

Utf8Character DecodeUtf8(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1, true};
  if (lead < 0xC2 || lead > 0xF4) return {kReplacementCharacter, 1, false};
  const unsigned size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  // Narrowing the second byte rules out overlong forms, surrogates and codes past U+10FFFF.
  unsigned lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  unsigned highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  char32_t code = lead & (0x7FU >> size);
  for (unsigned index = 1; index < size; ++index) {
    const unsigned byte = index < text.size() ? static_cast<unsigned char>(text[index]) : 0;
    if (byte < lowest || byte > highest) return {kReplacementCharacter, index, false};
    code = code << 6U | (byte & 0x3FU);
    lowest = 0x80;
    highest = 0xBF;
  }
  return {code, size, true};
}

void AppendUtf8(std::string& out, char32_t code) {
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  const unsigned following = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out += static_cast<char>((0xFF80U >> following) | (code >> (6 * following)));
  for (unsigned index = following; index-- > 0;) out += static_cast<char>(0x80U | ((code >> (6 * index)) & 0x3FU));
}

bool IsValidUtf8(std::string_view text) {
  if (std::all_of(text.begin(), text.end(), [](char byte) { return (byte & 0x80) == 0; })) return true;
  while (!text.empty()) {
    const Utf8Character character = DecodeUtf8(text);
    if (!character.valid) return false;
    text.remove_prefix(character.size);
  }
  return true;
}

std::string ToValidUtf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const Utf8Character character = DecodeUtf8(text);
    AppendUtf8(valid, character.code);
    text.remove_prefix(character.size);
  }
  return valid;
}

}  // namespace ludus::trace
