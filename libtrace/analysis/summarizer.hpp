#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "libtrace/analysis/frames/frame_log.hpp"
#include "libtrace/analysis/frames/frame_statistics.hpp"
#include "libtrace/analysis/gpu/gpu_table.hpp"
#include "libtrace/analysis/profiles/function_table.hpp"
#include "libtrace/analysis/spans/span_rows.hpp"
#include "libtrace/analysis/summary.hpp"
#include "libtrace/model/stream.hpp"
#include "libtrace/order/nester.hpp"

namespace ludus::trace {

struct SummaryOptions {
  GroupBy by;
  bool tree = false;  // Needs grouping by path.
  SortKey sort = SortKey::kSelf;
  std::string sort_count;  // Sort by the self figure of this count instead.
  std::optional<std::size_t> top;
  std::int64_t frame_budget_ns = 16'666'667;
  bool keep_frames = false;  // For PerFrame.
  std::function<void(const Frame&)> on_frame;
};

// Folds an ordered trace into a Summary, in one pass.
class Summarizer final : public Sink {
 public:
  Summarizer(Trace& trace, SummaryOptions options);

  void BeginRun(std::uint32_t run) override;
  void Write(const Batch& batch) override;
  void EndRun(std::uint32_t run) override;

  [[nodiscard]] Summary Result() const;
  // Every frame, with a column for each of the summary's span rows and series.
  FrameTable PerFrame(const Summary& summary);
  // How a frame that `on_frame` was given differs from a typical one.
  [[nodiscard]] WorstFrame Explain(const Frame& frame, std::size_t most_spans) const {
    return frame_statistics_.Explain(frame, grouping_, counters_, most_spans);
  }

 private:
  friend class Nester<Summarizer>;

  struct State {
    std::int64_t duration;
    std::uint32_t group;
    FrameTracker::Ticket frame;
  };

  State Open(const Event& span, const State* parent, std::uint32_t lane);
  void Close(const State& state, std::int64_t self_ns);
  void AddOther(const Event& event);
  [[nodiscard]] std::vector<CounterRow> CounterRows() const;

  Trace& trace_;
  SummaryOptions options_;
  const Batch* batch_ = nullptr;
  Grouping grouping_;
  Nester<Summarizer> nester_;
  SpanTable spans_;
  SpanCountTable span_counts_;
  CounterTable counters_;
  FunctionTable functions_;
  GpuTable gpu_;
  FrameLog frame_log_;
  FrameStatistics frame_statistics_;
  FrameTracker frames_;
  std::vector<Event> unfinished_;
  std::uint64_t event_count_ = 0;
  std::int64_t run_first_ = 0;
  std::int64_t run_last_ = 0;
  Int128 duration_ns_ = 0;
};

}  // namespace ludus::trace
