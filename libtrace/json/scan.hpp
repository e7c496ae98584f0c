#pragma once

#include <cstddef>
#include <string_view>

// Finds where things end in JSON text, by following quotes and brackets. Nothing here checks the grammar.

namespace ludus::trace::json {

inline constexpr std::size_t kUnended = std::string_view::npos;

// The size of the string at the front of the text, with its quotes, or kUnended.
std::size_t StringSize(std::string_view text);

// The size of the value at the front of the text, or kUnended. A number or a word that reaches the end of the text is
// unended too, since more of it may follow.
std::size_t ValueSize(std::string_view text);

// The same for a text that grows: each call goes on from where the last one stopped.
class ValueScanner {
 public:
  std::size_t SizeIn(std::string_view text);

 private:
  std::size_t scanned_ = 0;
  std::size_t depth_ = 0;
};

// The size of the escape at the front of the text, or 0 if it needs repair. A surrogate pair is one escape.
std::size_t SoundEscapeSize(std::string_view text);

}  // namespace ludus::trace::json
