#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "converters/perfetto/sequence.hpp"

// Perfetto's debug annotations as the model's arguments. These throw Malformed.

namespace ludus::trace::perfetto {

// Each appends to a member list.
void AppendAnnotation(std::string& members, std::string_view annotation, const InternedData& interned);
void AppendLocation(std::string& members, std::string_view location);

// JSON from a file, strict and without white space; nothing if it is no value, or too deep for `depth` levels more.
std::optional<std::string> CheckedJson(std::string_view text, std::size_t depth = 0);

}  // namespace ludus::trace::perfetto
