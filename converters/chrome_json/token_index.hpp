#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace ludus::trace::chrome_json {

// Where each bracket, comma, colon, string, number and word of the text starts, found by simdjson. Empty if the text
// has bad UTF-8, a raw control character in a string, or an unclosed string. The text's size follows the last offset.
// The text needs 64 readable bytes after it, and the result lasts until this thread's next call.
std::span<const std::uint32_t> IndexTokens(std::string_view text);

}  // namespace ludus::trace::chrome_json
