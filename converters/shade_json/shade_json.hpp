#pragma once

#include "converters/format.hpp"

// GPU captures of the Shade renderer, as the object graph that its own reader gives.

namespace ludus::trace::shade_json {

bool Recognises(std::string_view head);
std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options);

// For an .sgpt that Shade wrote: has Node run the reader in ReadOptions::shade_package, and reads what that prints.
std::unique_ptr<Source> OpenThroughPackage(Input& input, Trace& trace, const ReadOptions& options);

}  // namespace ludus::trace::shade_json
