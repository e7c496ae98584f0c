#pragma once

#include <span>
#include <string_view>

#include "converters/format.hpp"

namespace ludus::trace {

std::span<const Format> Formats();

// These throw Error, with the choices.
const Format& ReadableFormat(std::string_view name);
const Format& WritableFormat(std::string_view name);
const Format& RecogniseFormat(Input& input);
// The name counts only where the content leaves doubt.
const Format& RecogniseFormat(Input& input, std::string_view path);

// From a file's name, looking through .gz and .zst; the native format if the name does not say.
const Format& FormatForOutput(std::string_view path);

}  // namespace ludus::trace
