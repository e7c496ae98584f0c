#include <algorithm>
#include <array>
#include <deque>
#include <filesystem>
#include <set>

#include <fmt/format.h>

#include "cmd/command_words.hpp"
#include "cmd/console.hpp"
#include "cmd/diff_captures.hpp"
#include "cmd/record_options.hpp"
#include "libtrace/base/escape.hpp"
#include "libtrace/io/folder.hpp"
#include "libtrace/record/counters/perf_events.hpp"
#include "libtrace/report/diff_report.hpp"

namespace ludus::cmd {
namespace {

constexpr const char* kRunning = "Running";
constexpr const char* kRecording = "Recording, as in record";
// An experiment decides these itself, or they attach to a program that it would not have started.
constexpr std::array<std::string_view, 5> kNotPassedOn{"--repeat", "--warmup", "--quiet", "--pid", "--no-inline"};

void ShowFailedRun(const std::vector<std::string>& output, const trace::JobOutcome& outcome) {
  for (const std::string& line : output) Say(trace::ForTerminal(line) + '\n');
  for (const std::string& warning : outcome.warnings) Warn(warning);
  if (outcome.error) Complain(*outcome.error);
}

// An unset variable in a script must not switch the rules off.
std::function<void(const std::string&)> StorePath(std::string& path) {
  return [&path](const std::string& value) {
    if (value.empty()) throw trace::Error("the name is empty");
    if (!std::exchange(path, value).empty()) throw trace::Error("may be given only once");
  };
}

struct Diff {
  Reading reading;
  Reporting reporting;
  RecordSettings recording;
  trace::ExperimentOptions experiment;
  std::vector<std::string> prepare;
  std::vector<std::string> running_options;  // Those that were given.
  std::string rules_path;
  trace::Rules given;  // On the command line. They override the file's.
  std::deque<Reporting> more_reports;
  bool shell = false;
  bool run = false;
  bool paired = false;
  bool fail_inconclusive = false;

  void CheckUsage(const std::vector<std::string>& operands) const {
    if (experiment.self_check && (run || operands.size() != 1))
      throw UsageError("--self-check takes one command, in quotes");
    if (!experiment.self_check && operands.size() != 2)
      throw UsageError(run ? "--run takes two commands, each in quotes" : "diff needs BASE and HEAD");
    if (run || experiment.self_check) {
      if (experiment.duet && !recording.options.collect.empty())
        throw UsageError("in a duet both programs would write the file of --collect; use {trace}");
      CheckRecordingOptions(recording);
    } else if (!running_options.empty()) {
      throw UsageError(*std::min_element(running_options.begin(), running_options.end()) +
                       " needs --run or --self-check");
    } else if (operands[0] == "-" && operands[1] == "-") {
      throw UsageError("only one side can be standard input");
    }
  }

  void AddReport(const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos) throw trace::Error("write it as FORMAT=FILE, as in markdown=report.md");
    more_reports.emplace_back(trace::ParseReportFormat(text.substr(0, equals), trace::ReportFormat::kJunit),
                              text.substr(equals + 1));
  }

  void OpenReports(const std::vector<std::string>& inputs) {
    std::set<std::filesystem::path> paths{std::filesystem::current_path().append(reporting.path()).lexically_normal()};
    for (Reporting& report : more_reports) {
      if (!paths.insert(std::filesystem::current_path().append(report.path()).lexically_normal()).second)
        throw UsageError("each report needs a file of its own");
      report.Open(inputs);
    }
    reporting.Open(inputs);
  }

  // The default events are counted where the machine has them. Their absence is news only to one who asked for them.
  [[nodiscard]] std::vector<std::string> UnaskedEvents() const {
    if (!recording.options.events.empty()) return {};
    std::vector<std::string> names = trace::DefaultEventNames();
    names.emplace_back("events inside the kernel");
    return names;
  }

  trace::Comparison CompareStored(const std::vector<std::string>& operands, const trace::Rules& rules) {
    const std::array files{trace::FilesOf(operands[0]), trace::FilesOf(operands[1])};
    std::vector<std::string> inputs = files[0];
    inputs.insert(inputs.end(), files[1].begin(), files[1].end());
    inputs.push_back(rules_path);
    OpenReports(inputs);
    std::array<trace::Capture, 2> captures;
    for (std::size_t side = 0; side < captures.size(); ++side) {
      for (const std::string& file : files.at(side)) {
        for (trace::RunMetrics& metrics : MeasureFile(file, reading, true))
          captures.at(side).push_back(std::move(metrics));
      }
    }
    return trace::Compare(captures[0], captures[1], rules, paired);
  }

  trace::Comparison CompareCommands(const std::vector<std::string>& operands, const trace::Rules& rules) {
    OpenReports({rules_path});
    experiment.programs = {ParseProgram(operands.front(), shell), ParseProgram(operands.back(), shell)};
    for (const std::string& line : prepare) experiment.prepare.push_back(ParseProgram(line, shell));
    experiment.recording = recording.options;
    const auto show_pair = [](std::uint32_t pair) {
      ShowProgress([&] { return pair == 0 ? "warming up" : fmt::format("pair {}", pair); });
    };
    return RunExperiment(experiment, rules, ExperimentFiles(reading, recording.byte_budget),
                         {show_pair, Warn, ShowFailedRun});
  }

  int Run(const std::vector<std::string>& operands) {
    if (run || experiment.self_check) recording.options.stacks.no_inline = reading.TakeNoInline();
    CheckUsage(operands);
    const trace::Rules from_file = rules_path.empty() ? trace::Rules{} : trace::ReadRules(rules_path);
    trace::Rules rules = given;
    rules.rules.insert(rules.rules.begin(), from_file.rules.begin(), from_file.rules.end());
    rules.budgets = from_file.budgets;
    trace::Comparison comparison =
        run || experiment.self_check ? CompareCommands(operands, rules) : CompareStored(operands, rules);
    comparison.self_check = experiment.self_check;
    comparison.sides = {operands.front(), operands.back()};
    if (run || experiment.self_check) comparison.commands = comparison.sides;
    comparison.unasked = UnaskedEvents();
    for (const std::string& warning : comparison.warnings) Warn(warning);
    for (Reporting& report : more_reports) report.Deliver(trace::RenderComparison(comparison, report.Style()));
    reporting.Deliver(trace::RenderComparison(comparison, reporting.Style()));
    if (comparison.verdict == trace::Verdict::kRegressed) return kFinding;
    const bool must_decide = fail_inconclusive || !comparison.head_failure.empty();
    return comparison.verdict == trace::Verdict::kInconclusive && must_decide ? kUndecided : kDone;
  }

  std::vector<Option> RunningOptions() {
    const auto count = [](const std::string& text, std::uint64_t least) {
      return static_cast<std::uint32_t>(ParseCount(text, least, trace::kRunLimit.most));
    };
    return {{"--duet", "", "Start each pair together on one CPU: far less noise", Enable(experiment.duet)},
            {"--runs", "N", "Exactly this many pairs (default: until it is settled)",
             [this, count](const std::string& text) { experiment.pairs = count(text, 1); }},
            {"--max-time", "TIME", "Start no pair that would end after this long",
             [this](const std::string& time) { experiment.max_time_ns = ParseDuration(time, 1); }},
            {"--warmup", "N", "Pairs to run first, unmeasured (default: 1)",
             [this, count](const std::string& text) { experiment.warmup = count(text, 0); }},
            {"--seed", "N", "Fix the order of the runs",
             [this](const std::string& text) { experiment.seed = ParseCount(text, 0, UINT64_MAX); }},
            {"--prepare", "COMMAND", "Run this before each run (repeatable)", Append(prepare)},
            {"--shell", "", "Give the commands to /bin/sh", Enable(shell)},
            {"--save", "FOLDER", "Keep the runs there, as base.sgpt and head.sgpt", StorePath(experiment.save)}};
  }

  void AddRunningOption(Command& command, Option option, const char* group) {
    option.group = group;
    command.options.push_back(Noted(std::move(option), running_options));
  }
};

}  // namespace

Command DiffCommand() {
  const auto state = std::make_shared<Diff>();
  Command command{"diff", "(BASE HEAD | --run 'BASE COMMAND' 'HEAD COMMAND')",
                  "Find out whether a program got slower, and where",
                  "  ludus-prof diff --run --duet 'base/game --benchmark' 'head/game --benchmark'\n"
                  "  ludus-prof diff --self-check './game --benchmark'\n"
                  "  ludus-prof diff baseline.sgpt capture.json --rules gate.toml --format markdown\n"
                  "  ludus-prof diff --paired base-runs/ head-runs/ --threshold 5%"};
  command.options = {
      {"--run", "", "BASE and HEAD are commands, to be run in turns", Enable(state->run)},
      {"--self-check", "", "Compare one command with itself", Enable(state->experiment.self_check)},
      {"--paired", "", "The stored runs were made in turns", Enable(state->paired)},
      {"--rules", "FILE", "Thresholds, directions and budgets, in TOML", StorePath(state->rules_path)},
      {"--threshold", "[GLOB=]N%", "The change that counts as a regression",
       [state](const std::string& text) { state->given.rules.push_back(trace::ParseThreshold(text)); }},
      {"--min-effect", "N%|TIME", "The least that a part must add to regress (default: 0.4%)",
       [state](const std::string& text) { state->given.rules.push_back({.min_effect = trace::ParseMinEffect(text)}); }},
      {"--tolerance", "N%", "The change that a pass rules out (default: 10%)",
       [state](const std::string& text) { state->given.rules.push_back({.tolerance = trace::ParsePercentage(text)}); }},
      {"--ignore", "GLOB", "Do not gate these metrics (repeatable)",
       [state](const std::string& glob) {
         state->given.rules.push_back({.selector = {glob, "", "--ignore"}, .ignore = true});
       }},
      {"--by", "KEY", "What makes spans one metric: name (default) or path",
       [state](const std::string& key) {
         if (key != "name" && key != "path") throw trace::Error("use name or path");
         state->given.by_path = key == "path";
       }},
      {"--exact-only", "", "Gate only what repeats exactly, as against a baseline", Enable(state->given.exact_only)},
      {"--expect-status", "N", "The commands' exit status (default: 0)",
       [state](const std::string& text) {
         state->given.expected_status = static_cast<int>(ParseCount(text, 0, UINT8_MAX));
       }},
      {"--report", "FORMAT=FILE", "Write one more report (repeatable)",
       [state](const std::string& text) { state->AddReport(text); }},
      {"--fail-inconclusive", "", "Exit with 3 when there is no telling", Enable(state->fail_inconclusive)},
  };
  state->reporting.AddOptions(command, trace::ReportFormat::kJunit);
  for (Option& option : state->RunningOptions()) state->AddRunningOption(command, std::move(option), kRunning);
  state->reading.AddOptions(command);
  for (Option& option : RecordingOptions(state->recording)) {
    if (std::count(kNotPassedOn.begin(), kNotPassedOn.end(), option.LongName()) == 0)
      state->AddRunningOption(command, std::move(option), kRecording);
  }
  command.most_operands = 2;
  command.run = [state](const std::vector<std::string>& operands) { return state->Run(operands); };
  return command;
}

}  // namespace ludus::cmd
