#pragma once

#include "converters/format.hpp"

// speedscope's own JSON, with a sampled profile for each thread.

namespace ludus::trace::speedscope {

std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options);

}  // namespace ludus::trace::speedscope
