#pragma once

#include "converters/format.hpp"

// Reads GPU captures of the Shade renderer. The layout of Shade's binary files is not public, so this reads what
// Shade's own JavaScript reader returns for such a file, written out as JSON.

namespace ludus::trace::shade_json {

bool Recognises(std::string_view head);
std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options);

// For an .sgpt that Shade wrote: has Node run the reader in ReadOptions::shade_package, and reads what that prints.
std::unique_ptr<Source> OpenThroughPackage(Input& input, Trace& trace, const ReadOptions& options);

}  // namespace ludus::trace::shade_json
