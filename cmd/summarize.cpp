#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cmd/console.hpp"
#include "cmd/shared_options.hpp"
#include "libtrace/analysis/summarizer.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/report/frame_report.hpp"
#include "libtrace/report/summary_html.hpp"
#include "libtrace/report/summary_report.hpp"

namespace ludus::cmd {
namespace {

using trace::GroupBy;

constexpr std::size_t kRowsForPeople = 15;
constexpr std::size_t kTreeRowsForPeople = 40;
constexpr std::size_t kRowsInPage = 500;
constexpr std::size_t kLeadersInPage = 100;
constexpr std::size_t kMostRowsInPage = 5000;

// As the options that would make them. Empty if all events are kept.
std::string DescribeCuts(const trace::Cuts& cuts) {
  std::vector<std::string> words;
  const auto add_time = [&](const char* option, std::optional<std::int64_t> time) {
    if (time) words.push_back(fmt::format("{} {}", option, trace::FormatTime(static_cast<double>(*time))));
  };
  add_time("--start", cuts.window.start);
  add_time("--end", cuts.window.end);
  if (cuts.ByFrame()) {
    words.push_back(fmt::format("--frames {}:{}", cuts.first_frame.value_or(0),
                                cuts.end_frame ? std::to_string(*cuts.end_frame) : ""));
  }
  for (const std::string& glob : cuts.threads) words.push_back("--thread " + glob);
  for (const std::string& glob : cuts.names) words.push_back("--match " + glob);
  for (const std::string& glob : cuts.excluded_names) words.push_back("--exclude " + glob);
  add_time("--min-duration", cuts.min_duration > 0 ? std::optional(cuts.min_duration) : std::nullopt);
  return fmt::format("{}", fmt::join(words, ", "));
}

struct Summarize {
  Reading reading;
  Reporting reporting;
  trace::SummaryOptions options;
  std::optional<GroupBy> by;
  std::optional<trace::SortKey> sort;
  std::optional<std::size_t> top;
  std::string table;
  bool has_frame_budget = false;
  bool brief = false;

  void SortBy(const std::string& key) {
    constexpr std::string_view kOfCount = "counts:";
    options.sort_count = key.starts_with(kOfCount) ? key.substr(kOfCount.size()) : "";
    sort = options.sort_count.empty() ? trace::ParseSortKey(key) : trace::SortKey::kSelf;
  }

  void Settle() {
    if (options.tree && by && by->field != GroupBy::Field::kPath)
      throw UsageError("--tree groups by path, so it cannot take --by");
    if (!table.empty() && reporting.Style().format != trace::ReportFormat::kCsv)
      throw UsageError("--table needs --format csv");
    if (!table.empty() && options.keep_frames)
      throw UsageError("--per-frame is a table of its own, so it cannot take --table");
    options.by = by.value_or(GroupBy{options.tree ? GroupBy::Field::kPath : GroupBy::Field::kName, {}});
    options.sort = sort.value_or(options.tree ? trace::SortKey::kTotal : trace::SortKey::kSelf);
    brief = !top && reporting.Style().ForPeople();
    if (brief) top = options.tree ? kTreeRowsForPeople : kRowsForPeople;
    if (top != 0) options.top = top;
    if (!IsHtml()) return;
    if (options.keep_frames) throw UsageError("--per-frame is a table for plotting, so it cannot take --format html");
    options.top = top ? std::min(options.top.value_or(SIZE_MAX), kMostRowsInPage) : kRowsInPage;
    options.leaders = std::min(kLeadersInPage, options.top.value_or(0));
  }

  [[nodiscard]] bool IsHtml() const { return reporting.Style().format == trace::ReportFormat::kHtml; }

  void WarnOfFindings(const trace::Summary& summary, const trace::Grouping& groups) const {
    const auto warn = [&](const std::string& text) { Warn(summary.path + ": " + text); };
    if (summary.gpu && summary.gpu->GraphsClimb()) {
      warn(fmt::format("{} distinct frame graphs in {} frames; the graph keeps changing shape",
                       summary.gpu->graph_count, summary.gpu->frames));
    }
    if (has_frame_budget && !summary.frames && !options.keep_frames)
      warn("has no frames for --frame-budget to apply to; name the span that is a frame with --frame-span");
    if (options.by.IsOnlyOfSamples() && summary.functions.samples == 0)
      warn(fmt::format("has no stack samples for --by {} to group; record with --stacks", options.by.ToString()));
    if (groups.NoSpanHasLabel()) warn(fmt::format("no span has what --by {} groups by", options.by.ToString()));
  }

  int Run(const std::string& path) {
    Settle();
    reporting.Open({path});
    const bool by_argument = options.by.field == GroupBy::Field::kArgument;
    options.charts = IsHtml();
    options.resources = reading.resources();
    const auto file =
        reading.Open(path, by_argument, by_argument ? trace::MeasureForm::kBoth : trace::MeasureForm::kTyped,
                     options.ForFold().NeededOrder());
    trace::Summarizer summarizer(file->trace(), options);
    file->PumpInto({&summarizer});
    trace::Summary summary = summarizer.Result();
    summary.path = file->name();
    summary.format = file->format().name;
    summary.cuts = DescribeCuts(reading.options().cuts);
    summary.brief = brief;

    const trace::ReportStyle style = reporting.Style();
    WarnOfNotices(file->name(), file->trace());
    WarnOfDefects(file->name(), file->trace());
    WarnOfFindings(summary, summarizer.groups());
    if (options.keep_frames) {
      if (!summary.frames)
        throw trace::Error(file->name() + ": has no frames; name the span that is a frame with --frame-span");
      trace::FrameTable frames = summarizer.PerFrame(summary);
      if (style.ForPeople()) frames.series.resize(std::min(frames.series.size(), options.top.value_or(SIZE_MAX)));
      reporting.DeliverInPieces([&](trace::Output& output) {
        WriteFrameTable(frames, options.sort, style, [&](std::string_view text) { output.Write(text); });
      });
    } else if (IsHtml()) {
      reporting.Deliver(SummaryHtml(summary, options.top.value_or(SIZE_MAX), summarizer));
    } else if (style.ForPeople()) {
      reporting.Deliver(Render(SummaryDocument(summary, options.top.value_or(SIZE_MAX)), style));
    } else {
      reporting.Deliver(style.format == trace::ReportFormat::kJson ? SummaryJson(summary) : SummaryCsv(summary, table));
    }
    return kDone;
  }
};

}  // namespace

Command SummarizeCommand() {
  const auto state = std::make_shared<Summarize>();
  Command command{"summarize", "TRACE", "Say where the time and memory went",
                  "  ludus-prof summarize capture.sgpt\n"
                  "  ludus-prof summarize trace.json.gz --tree --start 2s --end 3s\n"
                  "  ludus-prof summarize main.cpp.json --match Source --by arg:detail\n"
                  "  ludus-prof summarize capture.sgpt --format html -o report.html\n"
                  "  ludus-prof summarize capture.sgpt --format json | jq .frames.p99_ns"};
  command.options = {
      {"--by", "KEY", "name (default), thread, process, path, module, line...",
       [state](const std::string& key) { state->by = GroupBy::Parse(key); }},
      {"--tree", "", "Show spans and functions as call trees", Enable(state->options.tree)},
      {"--sort", "KEY", "self (default), total, count, max, p99, counts:NAME...",
       [state](const std::string& key) { state->SortBy(key); }},
      {"--top", "N", "Rows to show; 0 for all (default: 15 in text)",
       [state](const std::string& count) { state->top = ParseCount(count, 0, UINT32_MAX); }},
      {"--per-frame", "", "One row a frame, with spans and gauges, for plotting", Enable(state->options.keep_frames)},
      {"--frame-budget", "TIME", "Count frames longer than this (default: 1/60 s)",
       [state](const std::string& time) {
         state->options.frame_budget_ns = ParseDuration(time, 1);
         state->has_frame_budget = true;
       }},
      {"--table", "NAME", "For CSV: spans, counters, frames, runs...",
       [state](const std::string& name) { trace::CheckSummaryTable(state->table = name); }},
  };
  state->reporting.AddOptions(command, trace::ReportFormat::kHtml);
  state->reading.AddOptions(command);
  command.common = {"--tree", "--by", "--sort", "--top", "--weight", "--format", "--output"};
  command.run = [state](const std::vector<std::string>& operands) { return state->Run(operands[0]); };
  return command;
}

}  // namespace ludus::cmd
