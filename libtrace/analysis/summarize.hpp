#pragma once

#include "libtrace/analysis/summary.hpp"
#include "libtrace/model/stream.hpp"

namespace ludus::trace {

// Reads an ordered source to its end, such as a TraceFile with its trace(). Span rows come by self time, most first.
Summary Summarize(Source& source, Trace& trace, const GroupBy& by = {});

}  // namespace ludus::trace
