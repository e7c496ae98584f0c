#pragma once

#include "converters/format.hpp"

namespace ludus::trace::typhon {

// For a .typhon-trace file, as opposed to a saved stream.
std::unique_ptr<Source> OpenFileReader(Input& input, Trace& trace, bool keep_text);

}  // namespace ludus::trace::typhon
