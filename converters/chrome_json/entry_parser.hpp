#pragma once

#include <string_view>

#include "converters/chrome_json/raw_event.hpp"

namespace ludus::trace::chrome_json {

// Parses one object with simdjson, checking all of it, and finds its members. False unless it is strict JSON. The text
// must end at the object's closing brace, and be padded as a Piece is.
bool ParseEntry(std::string_view text, LabelReader& labels, RawEvent& raw);

}  // namespace ludus::trace::chrome_json
