#include "cmd/gate_options.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "cmd/command_words.hpp"
#include "cmd/console.hpp"
#include "cmd/diff_captures.hpp"
#include "libtrace/base/escape.hpp"
#include "libtrace/record/counters/perf_events.hpp"

namespace ludus::cmd {
namespace {

constexpr const char* kRunning = "Running";
constexpr const char* kRecording = "Recording, as in record";
// An experiment decides these itself, or they attach to a program that it would not have started.
constexpr std::array<std::string_view, 5> kNotPassedOn{"--repeat", "--warmup", "--quiet", "--pid", "--no-inline"};

// An unset variable in a script must not switch the rules off.
std::function<void(const std::string&)> StorePath(std::string& path) {
  return [&path](const std::string& value) {
    if (value.empty()) throw trace::Error("the name is empty");
    if (!std::exchange(path, value).empty()) throw trace::Error("may be given only once");
  };
}

}  // namespace

trace::Rules RuleSettings::Read() const {
  const trace::Rules from_file = path.empty() ? trace::Rules{} : trace::ReadRules(path);
  trace::Rules rules = given;
  rules.rules.insert(rules.rules.begin(), from_file.rules.begin(), from_file.rules.end());
  rules.budgets = from_file.budgets;
  return rules;
}

std::vector<Option> RuleOptions(RuleSettings& settings) {
  return InGroup(
      "Rules",
      {
          {"--rules", "FILE", "Thresholds, directions and budgets, in TOML", StorePath(settings.path)},
          {"--threshold", "[GLOB=]N%", "The change that counts as a regression (default: 3%)",
           [&settings](const std::string& text) { settings.given.rules.push_back(trace::ParseThreshold(text)); }},
          {"--min-effect", "N%|TIME", "The least that a span must add to regress (default: 0.4%)",
           [&settings](const std::string& text) {
             settings.given.rules.push_back({.min_effect = trace::ParseMinEffect(text)});
           }},
          {"--tolerance", "N%", "The slowdown that a pass must rule out (default: 10%)",
           [&settings](const std::string& text) {
             settings.given.rules.push_back({.tolerance = trace::ParsePercentage(text)});
           }},
          {"--ignore", "GLOB", "Do not gate these metrics (repeatable)",
           [&settings](const std::string& glob) {
             settings.given.rules.push_back({.selector = {glob, "", "--ignore"}, .ignore = true});
           }},
          {"--by", "KEY", "What makes spans one metric: name (default) or path",
           [&settings](const std::string& key) {
             if (key != "name" && key != "path") throw trace::Error("use name or path");
             settings.given.by_path = key == "path";
           }},
          {"--exact-only", "", "Gate only exact counts; use it with a baseline", Enable(settings.given.exact_only)},
          {"--expect-status", "N", "The commands' exit status (default: 0)",
           [&settings](const std::string& text) {
             settings.given.expected_status = static_cast<int>(ParseCount(text, 0, UINT8_MAX));
           }},
      });
}

void GateSettings::AddOptions(Command& command) {
  for (Option& option : RuleOptions(rules)) command.options.push_back(std::move(option));
  command.options.insert(
      command.options.end(),
      {{"--report", "FORMAT=FILE", "Write one more report (repeatable)",
        [this](const std::string& text) { AddReport(text); }},
       {"--fail-inconclusive", "", "Exit with 3 if the verdict is inconclusive", Enable(fail_inconclusive)}});
  reporting_.AddOptions(command, trace::ReportFormat::kJunit);
  for (Option& option : RunningOptions()) AddRunningOption(command, std::move(option), kRunning);
  reading.AddOptions(command);
  for (Option& option : RecordingOptions(recording_)) {
    if (std::count(kNotPassedOn.begin(), kNotPassedOn.end(), option.LongName()) == 0)
      AddRunningOption(command, std::move(option), kRecording);
  }
}

std::vector<Option> GateSettings::RunningOptions() {
  const auto count = [](const std::string& text, std::uint64_t least) {
    return static_cast<std::uint32_t>(ParseCount(text, least, trace::kRunLimit.most));
  };
  return {{"--duet", "", "Run both sides at once on one CPU: far less noise", Enable(experiment_.duet)},
          {"--runs", "N", "Exactly this many pairs (default: until it is settled)",
           [this, count](const std::string& text) { experiment_.pairs = count(text, 1); }},
          {"--max-time", "TIME", "Start no pair that would end after this long",
           [this](const std::string& time) { experiment_.max_time_ns = ParseDuration(time, 1); }},
          {"--warmup", "N", "Pairs to run first, unmeasured (default: 1, or 0 if simulated)",
           [this, count](const std::string& text) { experiment_.warmup = count(text, 0); }},
          {"--seed", "N", "Fix the order of the runs",
           [this](const std::string& text) { experiment_.seed = ParseCount(text, 0, UINT64_MAX); }},
          {"--prepare", "COMMAND", "Run this before each run (repeatable)", Append(prepare_)},
          {"--shell", "", "Give the commands to /bin/sh", Enable(shell)},
          {"--save", "FOLDER", "Keep the runs there, as base.sgpt and head.sgpt", StorePath(experiment_.save)}};
}

void GateSettings::AddRunningOption(Command& command, Option option, const char* group) {
  option.group = group;
  command.options.push_back(Noted(std::move(option), running_options));
}

void GateSettings::AddReport(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) throw trace::Error("write it as FORMAT=FILE, as in markdown=report.md");
  more_reports_.emplace_back(trace::ParseReportFormat(text.substr(0, equals), trace::ReportFormat::kJunit),
                             text.substr(equals + 1));
}

void GateSettings::OpenReports(std::vector<std::string> inputs) {
  inputs.push_back(rules.path);
  std::set<std::filesystem::path> paths{std::filesystem::current_path().append(reporting_.path()).lexically_normal()};
  for (Reporting& report : more_reports_) {
    if (!paths.insert(std::filesystem::current_path().append(report.path()).lexically_normal()).second)
      throw UsageError("each report needs a file of its own");
    report.Open(inputs);
  }
  reporting_.Open(inputs);
}

void GateSettings::DeliverReports(const std::function<std::string(const trace::ReportStyle&)>& render) {
  for (Reporting& report : more_reports_) report.Deliver(render(report.Style()));
  reporting_.Deliver(render(reporting_.Style()));
}

trace::ExperimentOptions GateSettings::TakeExperiment() {
  recording_.options.stacks.no_inline = reading.TakeNoInline();
  if (experiment_.duet && !recording_.options.collect.empty())
    throw UsageError("in a duet both programs would write the file of --collect; use {trace}");
  CheckRecordingOptions(recording_);
  for (const std::string& line : prepare_) experiment_.prepare.push_back(ParseProgram(line, shell));
  experiment_.recording = recording_.options;
  return std::move(experiment_);
}

trace::CaptureFiles GateSettings::Files() const { return ExperimentFiles(reading, recording_.byte_budget); }

std::vector<std::string> GateSettings::UnaskedEvents() const {
  if (!recording_.options.events.empty()) return {};
  std::vector<std::string> names = trace::DefaultEventNames();
  names.emplace_back("events inside the kernel");
  return names;
}

void ShowFailedRun(const std::vector<std::string>& output, const trace::JobOutcome& outcome) {
  for (const std::string& line : output) Say(trace::ForTerminal(line) + '\n');
  for (const std::string& warning : outcome.warnings) Warn(warning);
  if (outcome.error) Complain(*outcome.error);
}

}  // namespace ludus::cmd
