#pragma once

#include <string>
#include <string_view>

namespace ludus::trace {

inline constexpr char32_t kReplacementCharacter = 0xFFFD;

struct Utf8Character {
  char32_t code;  // U+FFFD when not valid.
  unsigned size;  // When not valid: the longest prefix that could have begun a character, and at least 1.
  bool valid;
};

// The character at the front of a text that is not empty.
Utf8Character DecodeUtf8(std::string_view text);
void AppendUtf8(std::string& out, char32_t code);

bool IsValidUtf8(std::string_view text);
// Replaces each ill-formed part by U+FFFD.
std::string ToValidUtf8(std::string_view text);

inline bool IsHighSurrogate(char32_t code) { return code >= 0xD800 && code < 0xDC00; }
inline bool IsLowSurrogate(char32_t code) { return code >= 0xDC00 && code < 0xE000; }
inline char32_t JoinSurrogates(char32_t high, char32_t low) {
  return 0x10000 + ((high - 0xD800) << 10U) + low - 0xDC00;
}

}  // namespace ludus::trace
