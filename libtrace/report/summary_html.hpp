#pragma once

#include <string>

#include "libtrace/analysis/profiles/call_tree_builder.hpp"
#include "libtrace/analysis/summarizer.hpp"
#include "libtrace/analysis/timeline.hpp"

namespace ludus::trace {

// The summary's document, after charts from the sinks that read the trace beside its summarizer.
std::string SummaryHtml(const Summary& summary, std::size_t most_rows, const Summarizer& summarizer,
                        const Timeline& timeline, const CallTreeBuilder& calls);

}  // namespace ludus::trace
