#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "libtrace/analysis/fold.hpp"
#include "libtrace/analysis/frames/frame_log.hpp"
#include "libtrace/analysis/spans/span_rows.hpp"
#include "libtrace/analysis/summary.hpp"

namespace ludus::trace {

struct SummaryOptions {
  GroupBy by;
  bool tree = false;  // Needs grouping by path.
  SortKey sort = SortKey::kSelf;
  std::string sort_count;  // Sort by the self figure of this count instead.
  std::optional<std::size_t> top;
  std::size_t leaders = 0;  // For a table that can be sorted: keep so many rows by each column, beside the top ones.
  std::int64_t frame_budget_ns = 16'666'667;
  bool keep_frames = false;  // For PerFrame.
  bool charts = false;       // Also the timeline, the call trees and more of the worst frames.
  Resources resources{};

  [[nodiscard]] FoldOptions ForFold() const;
};

// A fold, seen as a Summary.
class Summarizer final : public Fold {
 public:
  Summarizer(Trace& trace, const SummaryOptions& options)
      : Summarizer(trace, options, std::make_unique<FrameLog>(options.resources)) {}

  [[nodiscard]] Summary Result() const;
  // Every frame, with a column for each of the summary's span rows and series.
  [[nodiscard]] FrameTable PerFrame(const Summary& summary) const;

 private:
  Summarizer(Trace& trace, SummaryOptions options, std::unique_ptr<FrameLog> log);

  [[nodiscard]] std::vector<CounterRow> CounterRows() const;
  [[nodiscard]] std::optional<FrameFigures> Frames() const;

  SummaryOptions options_;
  std::unique_ptr<FrameLog> frame_log_;
};

}  // namespace ludus::trace
