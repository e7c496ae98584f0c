#include "converters/chrome_json/scalars.hpp"

#include <algorithm>

#include "libtrace/base/number.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/json/scan.hpp"

namespace ludus::trace::chrome_json {

const char* PastEscapeOrCharacter(const char* at, const char* end, bool& has_escapes) {
  if (*at == '\\') {
    has_escapes = true;
    const std::size_t size = json::SoundEscapeSize({at, end});
    return size != 0 ? at + size : nullptr;
  }
  const Utf8Character character = DecodeUtf8({at, end});
  return character.valid && character.code >= ' ' ? at + character.size : nullptr;
}

const char* PastUnusualBareValue(const char* at, const char* end) {
  const std::string_view rest(at, end);
  for (const std::string_view word : {"true", "false", "null"}) {
    if (rest.starts_with(word)) return at + word.size();
  }
  const auto in_number = [](char byte) {
    return (byte >= '0' && byte <= '9') || byte == '-' || byte == '+' || byte == '.' || byte == 'e' || byte == 'E';
  };
  const char* const stop = std::find_if_not(at, end, in_number);
  return stop != at && IsJsonNumber({at, stop}) ? stop : nullptr;
}

}  // namespace ludus::trace::chrome_json
