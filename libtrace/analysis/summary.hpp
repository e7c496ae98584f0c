#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "libtrace/analysis/benchmark_table.hpp"
#include "libtrace/analysis/series/counter_table.hpp"
#include "libtrace/analysis/spans/grouping.hpp"
#include "libtrace/analysis/spans/span_count_table.hpp"
#include "libtrace/analysis/tasks/process_table.hpp"
#include "libtrace/analysis/tasks/wait_table.hpp"
#include "libtrace/model/trace.hpp"

// What a summary says, as plain data for reports to lay out. What was not measured is an empty optional.

namespace ludus::trace {

struct Spread {
  std::int64_t min_ns, p50_ns, p95_ns, p99_ns, max_ns;
};

struct SpanRow {
  std::string name;
  std::uint32_t group = 0;
  std::uint32_t depth = 0;       // Of a path.
  std::size_t last_name_at = 0;  // Where a path's last name starts.
  std::uint64_t count = 0;
  std::uint64_t clipped_count = 0;
  Int128 total_ns = 0;
  Int128 outer_ns = 0;
  Int128 self_ns = 0;
  std::optional<Spread> spread{};
  std::vector<SpanCount> counts{};  // One for each of the summary's count_names.
  bool repeats_others = false;      // Its time is a total of other rows', so it is no part of `all_self_ns`.
  std::optional<SpanWaits> waits{};
};

struct UnfinishedSpan {
  std::string name;
  std::string thread;
  Int128 begin_ns;
  std::optional<std::int64_t> at_least_ns;
};

struct WorstFrame {
  struct Growth {
    std::string name;
    std::int64_t self_ns;
    std::int64_t typical_ns;
    std::string thread{};
    bool elsewhere = false;     // On another thread than the frame's own, where that has spans.
    std::int64_t share_ns = 0;  // The part of its growth that lies on the frame's own thread, or else on the others.
  };
  // A part of the time of the frame's own thread.
  struct Part {
    std::int64_t ns;
    std::int64_t typical_ns;
    bool is_cause;
  };
  struct Function {
    std::string name;
    std::string type;
    Int128 weight;
    double share;  // Of the frame's samples of that type.
  };
  struct Pressure {
    std::string name;
    std::string unit;
    bool is_rise;  // What a cumulative series gained in the frame, rather than a reading.
    Number value;
    double typical;
  };

  std::uint32_t run;
  std::uint64_t index;
  Int128 begin_ns;
  std::int64_t duration_ns;
  std::string origin;  // In a merge, the input whose frame it is.
  std::int64_t typical_ns = 0;
  std::string thread{};           // Its own, if that has spans or samples.
  std::optional<Part> outside{};  // Outside any span.
  std::optional<Part> running{}, runnable{}, blocked{};
  std::vector<Growth> spans{};  // Those of its own thread first.
  std::vector<Function> functions{};
  std::vector<Pressure> gauges{};
};

struct FrameFigures {
  struct Times {
    std::int64_t mean_ns;
    Spread spread;
    std::int64_t slowest_percent_ns;  // The mean of the slowest 1%.
  };

  std::uint64_t count = 0;
  std::optional<Times> times;
  std::int64_t budget_ns = 0;
  std::uint64_t over_budget = 0;
  std::vector<WorstFrame> worst;
};

struct CounterRow {
  CounterTotals totals;
  std::optional<CounterTable::Use> use{};
  std::optional<double> rate_per_frame{};

  [[nodiscard]] std::optional<double> PeakShare() const { return use ? use->peak_share : std::nullopt; }
};

struct DerivedFigure {
  std::string name;
  double value;
  bool is_share;
};

struct FunctionRow {
  std::string name;
  std::uint64_t self_samples = 0;
  std::uint64_t total_samples = 0;
  // Where in it most samples fell; or, if none did, the call that most were under. Empty, or line 0, if not known.
  std::string module{};
  std::string file{};
  std::uint32_t line = 0;
  std::uint32_t depth = 0;  // In a tree.
  Int128 self_weight = 0;
  Int128 total_weight = 0;
};

struct FunctionFigures {
  std::uint64_t samples = 0;
  std::uint64_t cut_short = 0;
  std::uint64_t caller_unknown = 0;
  std::vector<FunctionRow> rows;
  std::size_t row_count = 0;  // Before --top.
  std::vector<FunctionRow> tree;
  std::size_t tree_row_count = 0;
  MeasureType type{};                // Of the samples that these figures are of.
  Int128 weight = 0;                 // Of them all.
  std::vector<MeasureType> types{};  // Every sample type that the trace has.
  // Of blocked time and the heap: the heaviest few by the nearest function that is not the system's.
  std::vector<FunctionRow> owners{};
  bool simulated = false;
  std::string grouped_by{};  // Empty if the rows are functions.
};

struct GpuFigures {
  struct Pass {
    std::string name;
    std::string kind;
    std::uint64_t count = 0;
    std::uint64_t timed_count = 0;
    Int128 total_ns = 0;
    std::int64_t max_ns = 0;
    std::uint64_t frames = 0;        // Of the GPUs that ran it.
    std::uint64_t timed_frames = 0;  // Those of them in which anything was timed.
    std::map<std::string, Number> work;
  };

  std::uint64_t frames = 0;
  std::optional<std::int64_t> mean_frame_ns;  // Where the producer times whole frames.
  std::optional<Int128> busy_ns;              // The union of the passes that have a place.
  std::uint64_t busy_frames = 0;              // Of the GPUs that have such passes.
  std::uint64_t graph_count = 0;
  std::vector<Pass> passes;
  std::string coverage;                                         // The producer's own account of what it timed, as JSON.
  std::vector<std::pair<std::string, std::int64_t>> untimed{};  // As in GpuTiming.

  // A few shapes are a renderer's modes; one for every tenth frame is a graph that never settles.
  [[nodiscard]] bool GraphsClimb() const { return graph_count >= 8 && graph_count * 10 >= frames; }
};

// Each domain's peak is from a moment of its own, so there is no total.
struct MemoryFigures {
  struct Domain {
    std::string name;
    std::string_view validity = "valid";
    std::optional<Number> live_bytes{}, live_blocks{}, peak_bytes{}, failures{}, rejected{};
    std::optional<double> allocated_bytes_per_s{}, allocations_per_s{};
  };

  std::vector<Domain> domains;
  std::vector<Unavailable> not_covered;
};

struct Summary {
  std::string path;
  std::string format;
  std::string cuts;  // In words; empty if this is all of the trace.
  GroupBy by;
  bool tree = false;
  bool brief = false;       // For people, series that say little get a line and no row.
  std::size_t leaders = 0;  // So many rows by each column are kept beside the top ones.
  std::uint64_t event_count = 0;
  Int128 duration_ns = 0;  // From first to last event, summed over runs.
  std::vector<Run> runs;   // Those that were recorded, or that have tags.
  std::vector<SpanRow> spans;
  std::vector<std::string> count_names;
  std::size_t span_group_count = 0;  // Before --top.
  Int128 all_self_ns = 0;
  std::vector<UnfinishedSpan> unfinished;
  std::optional<FrameFigures> frames;
  std::optional<GpuFigures> gpu;
  std::optional<MemoryFigures> memory;
  std::vector<CounterRow> counters;
  std::vector<DerivedFigure> derived;
  FunctionFigures functions;
  std::vector<BenchmarkRow> benchmarks;
  std::vector<ThreadRow> threads;
  std::vector<ProcessRow> processes;
  std::vector<Unavailable> unavailable;
  std::vector<DefectTally> defects;
};

}  // namespace ludus::trace
