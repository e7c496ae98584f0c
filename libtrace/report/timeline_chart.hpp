#pragma once

#include <optional>

#include "libtrace/analysis/summarizer.hpp"
#include "libtrace/analysis/timeline.hpp"
#include "libtrace/report/html_page.hpp"

namespace ludus::trace {

// Frame times with their hitches, and series. Nothing if the trace has neither.
std::optional<PageSection> TimelineSection(const Timeline& timeline, const Summary& summary,
                                           const Summarizer& summarizer);

// Adds the times of GPU passes, on the same axis.
void AddGpuChart(const Timeline& timeline, const Summary& summary, PageSection& part);

}  // namespace ludus::trace
