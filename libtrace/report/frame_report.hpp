#pragma once

#include <functional>
#include <string_view>

#include "libtrace/analysis/frames/frame_log.hpp"
#include "libtrace/analysis/spans/span_rows.hpp"
#include "libtrace/report/report.hpp"

namespace ludus::trace {

// One row a frame, written a piece at a time. Where a group has one column, it holds the total time or the count if
// that is the sort key, and otherwise self time.
void WriteFrameTable(const FrameTable& table, SortKey key, const ReportStyle& style,
                     const std::function<void(std::string_view)>& write);

}  // namespace ludus::trace
