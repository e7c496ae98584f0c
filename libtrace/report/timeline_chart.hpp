#pragma once

#include <optional>

#include "libtrace/analysis/fold.hpp"
#include "libtrace/analysis/summary.hpp"
#include "libtrace/report/html_page.hpp"

namespace ludus::trace {

// Frame times with their hitches, and series. Nothing if the trace has neither.
std::optional<PageSection> TimelineSection(const Fold& fold, const Summary& summary);

// Adds the times of GPU passes, on the same axis.
void AddGpuChart(const Timeline& timeline, const Summary& summary, PageSection& part);

// What every chart on the timeline's axis shares.
void WriteAxis(JsonWriter& json, const Timeline& timeline);
std::string ProcessName(const Trace& trace, TrackId track);

}  // namespace ludus::trace
