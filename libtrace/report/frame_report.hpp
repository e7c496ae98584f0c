#pragma once

#include <functional>
#include <string_view>

#include "libtrace/analysis/frames/frame_log.hpp"
#include "libtrace/analysis/spans/span_rows.hpp"
#include "libtrace/report/report.hpp"

namespace ludus::trace {

// Writes one row for each frame, a piece at a time. A group's column holds its total time or its count if that is the
// sort key, and otherwise its self time. JSON has all three.
void WriteFrameTable(const FrameTable& frames, SortKey key, const ReportStyle& style,
                     const std::function<void(std::string_view)>& write);

}  // namespace ludus::trace
