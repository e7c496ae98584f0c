#pragma once

#include <string>
#include <string_view>

#include "libtrace/analysis/summary.hpp"
#include "libtrace/report/report.hpp"

namespace ludus::trace {

std::string SummaryJson(const Summary& summary);

// One of the summary's lists. With no name: the spans, or for want of those the functions, or else the counters.
std::string SummaryCsv(const Summary& summary, std::string_view table);
// Throws Error, with the choices.
void CheckSummaryTable(std::string_view table);

// `most_rows` bounds the lists that the summary itself has not.
Document SummaryDocument(const Summary& summary, std::size_t most_rows);

// A gauge that stood out in a frame, against its usual value.
std::string PressureText(const WorstFrame::Pressure& gauge);

// The few lines with which a recording ends.
Document RecordingDocument(const Summary& summary, std::string title);

}  // namespace ludus::trace
