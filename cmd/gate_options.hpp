#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "cmd/record_options.hpp"
#include "cmd/shared_options.hpp"
#include "libtrace/experiment/experiment.hpp"

// The options of the commands that judge with the gate.

namespace ludus::cmd {

struct RuleSettings {
  std::string path;    // Of the rules file, if there is one.
  trace::Rules given;  // On the command line. They override the file's.

  // The file's rules and the given ones together. Throws Error.
  [[nodiscard]] trace::Rules Read() const;
};

// --rules, --threshold, --min-effect, --tolerance, --ignore, --by, --exact-only and --expect-status.
std::vector<Option> RuleOptions(RuleSettings& settings);

// All that `diff --run` and `bisect` share: rules, reports, and how to run, record and read.
class GateSettings {
 public:
  void AddOptions(Command& command);

  // Before the work starts, so that a bad output wastes none.
  void OpenReports(std::vector<std::string> inputs);
  void DeliverReports(const std::function<std::string(const trace::ReportStyle&)>& render);

  // Without the programs. Throws UsageError.
  trace::ExperimentOptions TakeExperiment();
  [[nodiscard]] trace::CaptureFiles Files() const;
  // The default events are counted where the machine has them. Their absence is news only to one who asked for them.
  [[nodiscard]] std::vector<std::string> UnaskedEvents() const;

  RuleSettings rules;
  Reading reading;
  std::vector<std::string> running_options;  // Those that were given, and that apply only to commands that are run.
  bool shell = false;
  bool fail_inconclusive = false;

 private:
  void AddReport(const std::string& text);
  std::vector<Option> RunningOptions();
  void AddRunningOption(Command& command, Option option, const char* group);

  Reporting reporting_;
  std::deque<Reporting> more_reports_;
  RecordSettings recording_;
  trace::ExperimentOptions experiment_;
  std::vector<std::string> prepare_;
};

// On standard error: the end of what a process wrote, and what its recorder had to say.
void ShowFailedRun(const std::vector<std::string>& output, const trace::JobOutcome& outcome);

}  // namespace ludus::cmd
