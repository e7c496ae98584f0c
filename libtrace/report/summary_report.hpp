#pragma once

#include <string>
#include <string_view>

#include "libtrace/analysis/summary.hpp"
#include "libtrace/report/report.hpp"

namespace ludus::trace {

std::string SummaryJson(const Summary& summary);

// One of the summary's tables. An empty name means the first of the spans, functions and counters that has rows.
std::string SummaryCsv(const Summary& summary, std::string_view table);
// Throws an Error that lists the tables, unless this is the name of one.
void CheckSummaryTable(std::string_view table);

// `most_rows` limits the lists that the Summary holds in full.
Document SummaryDocument(const Summary& summary, std::size_t most_rows);

// The few lines with which a recording ends.
Document RecordingDocument(const Summary& summary, std::string title);

}  // namespace ludus::trace
