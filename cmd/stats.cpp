#include <fmt/format.h>

#include "cmd/shared_options.hpp"
#include "libtrace/analysis/fold.hpp"
#include "libtrace/record/recorder.hpp"
#include "libtrace/report/stats_report.hpp"
#include "libtrace/transform/live_stretches.hpp"

namespace ludus::cmd {
namespace {

constexpr std::int64_t kSecondNs = 1'000'000'000;
constexpr std::size_t kStatsRowsForPeople = 30;
constexpr std::string_view kClearScreen = "\x1b[H\x1b[2J";

struct StatsJob {
  Reading reading;
  Reporting reporting;
  trace::RecordOptions live;
  bool watch = false;
  std::optional<std::int64_t> interval_ns;
  std::optional<std::size_t> top;

  [[nodiscard]] std::string Report(const trace::Fold& fold, std::string source) const {
    trace::Stats stats = fold.averages().Result();
    stats.source = std::move(source);
    const std::size_t rows = top.value_or(reporting.Style().ForPeople() ? kStatsRowsForPeople : 0);
    return RenderStats(stats, rows == 0 ? SIZE_MAX : rows, reporting.Style());
  }

  void OfTrace(const std::string& path) {
    if (watch || live.duration_ns) throw UsageError("--watch and --duration need --pid");
    reporting.Open({path});
    const auto file = reading.Open(path, false);
    trace::Fold fold(file->trace(), nullptr, {.averages = true});
    file->PumpInto({&fold});
    WarnOfNotices(file->name(), file->trace());
    WarnOfDefects(file->name(), file->trace());
    reporting.Deliver(Report(fold, file->name()));
  }

  void OfProcess(int pid) {
    const trace::Cuts& cuts = reading.options().cuts;
    if (cuts.window.Any() || cuts.ByFrame() || !cuts.frame_span.empty())
      throw UsageError("cuts by time or by frame need a trace, not --pid");
    if (watch && reporting.path() != "-") throw UsageError("--watch writes to standard output, so it cannot take -o");
    if (!watch) live.duration_ns = live.duration_ns.value_or(kSecondNs);
    live.label = "stats";
    live.probes_only = live.probe.tallies_in_progress = true;
    live.probe.gpu_level = 1;
    reporting.Open({});
    trace::Trace trace;
    trace::Recorder recorder(trace, live);
    trace::LiveStretches stretches(recorder, trace, cuts, reading.resources());
    trace::Fold fold(trace, nullptr, {.averages = true});
    trace::Output screen("-", trace::Output::Mode::kAsItGoes);
    const std::string source = fmt::format("process {}", pid);
    fold.BeginRun(0);
    while (stretches.WriteNext(interval_ns.value_or(kSecondNs), fold)) {
      if (!watch) continue;
      if (screen.IsTerminal() && reporting.Style().ForPeople()) screen.Write(kClearScreen);
      screen.Write(Report(fold, source));
      screen.Flush();
    }
    if (!watch) reporting.Deliver(Report(fold, source));
  }

  int Run(const std::vector<std::string>& operands) {
    if (live.pid.has_value() != operands.empty()) throw UsageError("stats needs either TRACE or --pid PID");
    if (interval_ns && !watch) throw UsageError("--interval needs --watch");
    live.pid ? OfProcess(*live.pid) : OfTrace(operands[0]);
    return kDone;
  }
};

}  // namespace

Command StatsCommand() {
  constexpr std::int64_t kShortestIntervalNs = 200'000'000;
  const auto state = std::make_shared<StatsJob>();
  Command command{"stats", "(TRACE | --pid PID)", "Show moving averages of spans, and per-frame tallies",
                  "  ludus-prof stats capture.sgpt --match 'ai.*'\n"
                  "  ludus-prof stats --pid 4242 --watch\n"
                  "  ludus-prof stats --pid 4242 --duration 5s --format json"};
  command.options = {
      {"--pid", "PID", "Read the probe of a running process",
       [state](const std::string& pid) { state->live.pid = static_cast<int>(ParseCount(pid, 1, INT32_MAX)); }},
      {"--duration", "TIME", "How long to read it (default: 1s; with --watch, until Ctrl-C)",
       [state](const std::string& time) { state->live.duration_ns = ParseDuration(time, 1); }},
      {"--watch", "", "Refresh the report, like top", Enable(state->watch)},
      {"--interval", "TIME", "Time between refreshes (default: 1s)",
       [state](const std::string& time) { state->interval_ns = ParseDuration(time, kShortestIntervalNs); }},
      {"--top", "N", "Rows to show; 0 for all (default: 30 in text)",
       [state](const std::string& count) { state->top = ParseCount(count, 0, UINT32_MAX); }},
  };
  state->reporting.AddOptions(command);
  state->reading.AddOptions(command);
  command.common = {"--pid", "--watch", "--duration", "--interval", "--match", "--top", "--format", "--output"};
  command.least_operands = 0;
  command.run = [state](const std::vector<std::string>& operands) { return state->Run(operands); };
  return command;
}

}  // namespace ludus::cmd
