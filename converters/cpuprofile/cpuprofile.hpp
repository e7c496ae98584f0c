#pragma once

#include "converters/format.hpp"

// The .cpuprofile files of V8, as Node and Chrome's DevTools write them.

namespace ludus::trace::cpuprofile {

bool Recognises(std::string_view head);
std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options);

}  // namespace ludus::trace::cpuprofile
