#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include <fmt/format.h>

#include "cmd/console.hpp"
#include "cmd/diff_captures.hpp"
#include "cmd/gate_options.hpp"
#include "libtrace/io/folder.hpp"
#include "libtrace/io/job_pool.hpp"
#include "libtrace/report/trend_report.hpp"

namespace ludus::cmd {
namespace {

// A file that is missing is a slip in the command line, unlike one that a failed night has left unreadable.
std::vector<std::string> FilesOfHistory(const std::vector<std::string>& operands) {
  if (std::ranges::count(operands, "-") > 1) throw UsageError("standard input can be read only once");
  std::vector<std::string> files;
  for (const std::string& operand : operands) {
    if (operand != "-" && access(operand.c_str(), F_OK) != 0) throw trace::SystemError("cannot open " + operand, errno);
    std::ranges::move(trace::FilesOf(operand), std::back_inserter(files));
  }
  trace::kRunLimit.Check(files.size());
  return files;
}

// The report names the file itself.
std::string WithoutName(std::string_view message, const std::string& path) {
  return std::string(message.substr(message.starts_with(path + ": ") ? path.size() + 2 : 0));
}

struct Trending {
  Reading reading;
  Reporting reporting;
  RuleSettings settings;
  bool keep_order = false;
  bool same_machine = false;
  bool fail_on_step = false;

  // Each run of a lone file is a point.
  void ReadRuns(const std::string& file, const trace::Rules& rules, trace::HistoryBuilder& builder) const {
    trace::Capture capture = MeasureFile(file, reading, true);
    if (capture.empty()) builder.Add(trace::MeasurePoint(file, {}, rules));
    for (std::size_t run = 0; run < capture.size(); ++run) {
      trace::MeasuredPoint measured = trace::MeasurePoint(file, {std::move(capture[run])}, rules);
      if (capture.size() > 1) measured.point.run = run;
      builder.Add(std::move(measured));
    }
  }

  void ReadFiles(const std::vector<std::string>& files, const trace::Rules& rules,
                 trace::HistoryBuilder& builder) const {
    struct Job {
      std::size_t file = 0;
      std::optional<trace::MeasuredPoint> measured;
      std::string failure;
    };
    const auto readers = static_cast<unsigned>(std::min<std::size_t>(reading.resources().jobs, files.size()));
    const Reading shared = reading.ForOneOf(readers);
    std::size_t next = 0;
    trace::JobPool<Job> pool(
        readers, [&](Job& job) { return (job.file = next++) < files.size(); },
        [&](Job& job) {
          const std::string& file = files[job.file];
          job.measured.reset();
          try {
            job.measured = trace::MeasurePoint(file, MeasureFile(file, shared, false), rules);
          } catch (const trace::Error& error) {
            job.failure = WithoutName(error.what(), file);
          }
        });
    while (Job* job = pool.Next()) {
      if (job->measured) {
        builder.Add(std::move(*job->measured));
      } else {
        builder.AddUnreadable(files[job->file], job->failure);
      }
      ShowProgress([&] { return fmt::format("read {} of {} captures", job->file + 1, files.size()); });
    }
  }

  int Run(const std::vector<std::string>& operands) {
    const trace::Rules rules = settings.Read();
    const std::vector<std::string> files = FilesOfHistory(operands);
    std::vector<std::string> inputs = files;
    inputs.push_back(settings.path);
    reporting.Open(inputs);
    trace::HistoryBuilder builder;
    if (files.size() == 1) {
      ReadRuns(files[0], rules, builder);
    } else {
      ReadFiles(files, rules, builder);
    }
    const trace::History history = builder.Take(keep_order);
    for (const std::string& warning : history.warnings) Warn(warning);
    const trace::Trend trend = trace::FindTrend(history, same_machine);
    reporting.Deliver(trace::RenderTrend(trend, reporting.Style()));
    return fail_on_step && trend.HasWorseStep() ? kFinding : kDone;
  }
};

}  // namespace

Command TrendCommand() {
  const auto state = std::make_shared<Trending>();
  Command command{"trend", "(FOLDER | TRACE...)", "Find where a history of captures got slower, and stayed so",
                  "  ludus-prof trend nightly/\n"
                  "  ludus-prof trend nightly/ --format html -o trend.html\n"
                  "  ludus-prof trend --fail-on-step --threshold 5% night-*.sgpt"};
  command.options = {{"--fail-on-step", "", "Exit with 1 if a step made something worse", Enable(state->fail_on_step)},
                     {"--keep-order", "", "Take the captures as given, not by their start", Enable(state->keep_order)},
                     {"--same-machine", "", "Never blame the machine for a change", Enable(state->same_machine)}};
  for (Option& option : RuleOptions(state->settings)) {
    // It bounds a pass, and a history has none.
    if (option.LongName() != "--tolerance") command.options.push_back(std::move(option));
  }
  state->reporting.AddOptions(command, trace::ReportFormat::kHtml);
  state->reading.AddOptions(command);
  command.common = {"--fail-on-step", "--same-machine", "--keep-order", "--threshold", "--format", "--output"};
  command.most_operands = SIZE_MAX;
  command.run = [state](const std::vector<std::string>& operands) { return state->Run(operands); };
  return command;
}

}  // namespace ludus::cmd
