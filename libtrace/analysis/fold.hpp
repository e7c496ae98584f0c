#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "libtrace/analysis/benchmark_table.hpp"
#include "libtrace/analysis/frames/frame_statistics.hpp"
#include "libtrace/analysis/gpu/gpu_table.hpp"
#include "libtrace/analysis/profiles/call_tree_builder.hpp"
#include "libtrace/analysis/profiles/function_table.hpp"
#include "libtrace/analysis/running_stats.hpp"
#include "libtrace/analysis/slice_folder.hpp"
#include "libtrace/analysis/spans/grouping.hpp"
#include "libtrace/analysis/spans/recursion.hpp"
#include "libtrace/analysis/spans/span_count_table.hpp"
#include "libtrace/analysis/tasks/process_table.hpp"
#include "libtrace/analysis/tasks/wait_table.hpp"
#include "libtrace/analysis/timeline.hpp"
#include "libtrace/order/nester.hpp"

namespace ludus::trace {

// Which parts of its result a fold works out.
struct FoldOptions {
  // Totals of spans, frames, series, GPU work and functions.
  struct Totals {
    GroupBy by{};
    Limit group_limit = kGroupLimit;
    std::int64_t frame_budget_ns = 0;
    // A comparison needs the paths of CPU spans to stay the same from run to run. So GPU passes are not counted as
    // spans, and a span that never ended is still the parent of those inside it, though it adds no count and no time.
    bool for_comparison = false;
    PartialResult::Options partial{};
  };

  Resources resources{};
  std::optional<Totals> totals{};
  std::optional<CallTreeOptions> call_trees{};
  bool timeline = false;  // Needs `totals`.
  bool averages = false;

  // Only the totals of groups that are not paths come out the same in either order.
  [[nodiscard]] Order NeededOrder() const;
};

// The one pass behind every analysis. A summary, moving averages, an HTML page, a profile and the gate's metrics are
// all views of its result.
//
// What depends on order is done as the events come, on the caller's thread: nesting spans, finding their frames, and
// following series and GPU passes. That leaves each span as a few numbers. Those are cut into slices, which any thread
// folds into a partial result of its own. The partial results are merged at the end of each run.
class Fold : public Sink {
 public:
  // Overlapping spans are added to `defects`, unless it is null: only one of a command's sinks may count them.
  Fold(const Trace& trace, Defects* defects, FoldOptions options);

  void BeginRun(std::uint32_t run) final;
  void Write(const Batch& batch) final;
  void EndRun(std::uint32_t run) final;

  [[nodiscard]] const Trace& trace() const { return trace_; }
  [[nodiscard]] std::uint64_t event_count() const { return event_count_; }
  // From the first event to the last, summed over runs.
  [[nodiscard]] Int128 duration_ns() const { return duration_ns_; }
  // How much the producer dropped, by what it was.
  [[nodiscard]] const std::map<StringId, std::uint64_t>& dropped() const { return dropped_; }

  // These are empty without FoldOptions::totals.
  [[nodiscard]] const Grouping& groups() const { return groups_; }
  [[nodiscard]] const PartialResult& spans() const { return slices_.result(); }
  [[nodiscard]] const RecursionTable& recursion() const { return recursion_; }
  [[nodiscard]] const SpanCountTable& span_counts() const { return span_counts_; }
  // The groups of spans that are totals of other spans (Role::kTotalsLane). Such spans have rows of their own in a
  // summary by name, path or thread. They are in no frame, call tree or comparison.
  [[nodiscard]] bool RepeatsOthers(std::uint32_t group) const { return totals_groups_.contains(group); }
  [[nodiscard]] bool saw_totals_lane() const { return saw_totals_lane_; }
  [[nodiscard]] const std::vector<Event>& unfinished() const { return unfinished_; }
  [[nodiscard]] const FrameStatistics& frames() const { return frame_statistics_; }
  [[nodiscard]] std::optional<double> RisePerFrame(std::uint32_t series) const { return frames_.RisePerFrame(series); }
  [[nodiscard]] const CounterTable& counters() const { return counters_; }
  [[nodiscard]] const GpuTable& gpu() const { return gpu_; }
  [[nodiscard]] const FunctionTable& functions() const { return functions_; }
  [[nodiscard]] const BenchmarkTable& benchmarks() const { return benchmarks_; }
  // A comparison has neither.
  [[nodiscard]] const WaitTable& waits() const { return waits_; }
  [[nodiscard]] const ProcessTable& processes() const { return processes_; }

  // Each of these needs its option.
  [[nodiscard]] const CallTreeBuilder& call_trees() const { return call_trees_.value(); }
  [[nodiscard]] const Timeline& timeline() const { return timeline_.value(); }
  [[nodiscard]] const RunningStats& averages() const { return averages_.value(); }

 private:
  friend class Nester<Fold>;

  struct State {
    SpanBundle* bundle;  // Null if the span adds to no total.
    std::int64_t duration;
    std::uint32_t group;
    unsigned track_and_flags;
    std::uint32_t node;  // In the call tree.
  };

  void Open(const Event& span, const State* parent, std::uint32_t lane, State& state);
  void Close(const State& state, std::int64_t self_ns);
  void OpenSuspension(const Event& span, const State* parent, State& state);
  SpanBundle* OpenMeasured(const Event& span, std::uint32_t group, std::uint32_t lane);
  void NestRare(const Event& span);
  const Event* AddSpans(const Event* next, const Event* end);
  void Add(const Event& event);
  void AddTotalOfOthers(const Event& span);
  void AddTask(const Event& span);
  void AddToTotals(const Event& event);
  void Settle(std::int64_t earliest_to_come);

  const Trace& trace_;
  bool has_totals_;
  bool nests_;
  bool for_comparison_;
  bool explains_frames_;
  const Batch* batch_ = nullptr;
  StringId suspended_name_{};
  Nester<Fold> nester_;
  Grouping groups_;
  RecursionTable recursion_;
  SpanCountTable span_counts_;
  std::set<std::uint32_t> totals_groups_;
  bool saw_totals_lane_ = false;
  std::vector<Event> unfinished_;
  FrameStatistics frame_statistics_;
  WaitTable waits_;
  ProcessTable processes_;
  FrameTracker frames_;
  CounterTable counters_;
  GpuTable gpu_;
  FunctionTable functions_;
  BenchmarkTable benchmarks_;
  std::optional<CallTreeBuilder> call_trees_;
  std::optional<Timeline> timeline_;
  std::optional<RunningStats> averages_;
  std::map<StringId, std::uint64_t> dropped_;
  std::uint64_t event_count_ = 0;
  std::int64_t run_first_ = 0;
  std::int64_t run_last_ = 0;
  Int128 duration_ns_ = 0;
  SliceFolder slices_;  // Last, so that its threads stop before the slices that they read go.
};

}  // namespace ludus::trace
