#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "cmd/command_words.hpp"
#include "cmd/console.hpp"
#include "cmd/diff_captures.hpp"
#include "cmd/gate_options.hpp"
#include "libtrace/io/folder.hpp"
#include "libtrace/report/diff_report.hpp"

namespace ludus::cmd {
namespace {

struct Diff {
  GateSettings gate;
  bool run = false;
  bool self_check = false;
  bool paired = false;

  void CheckUsage(const std::vector<std::string>& operands) const {
    if (self_check && (run || operands.size() != 1)) throw UsageError("--self-check takes one command, in quotes");
    if (!self_check && operands.size() != 2)
      throw UsageError(run ? "--run takes two commands, each in quotes" : "diff needs BASE and HEAD");
    if (run || self_check) return;
    if (!gate.running_options.empty())
      throw UsageError(std::ranges::min(gate.running_options) + " needs --run or --self-check");
    if (operands[0] == "-" && operands[1] == "-") throw UsageError("only one side can be standard input");
  }

  trace::Comparison CompareStored(const std::vector<std::string>& operands) {
    const trace::Rules rules = gate.rules.Read();
    const std::array files{trace::FilesOf(operands[0]), trace::FilesOf(operands[1])};
    std::vector<std::string> inputs = files[0];
    inputs.insert(inputs.end(), files[1].begin(), files[1].end());
    gate.OpenReports(inputs);
    std::array<trace::Capture, 2> captures;
    for (std::size_t side = 0; side < captures.size(); ++side) {
      for (const std::string& file : files.at(side)) {
        for (trace::RunMetrics& metrics : MeasureFile(file, gate.reading, true))
          captures.at(side).push_back(std::move(metrics));
      }
    }
    return trace::Compare(captures[0], captures[1], rules, paired);
  }

  trace::Comparison CompareCommands(const std::vector<std::string>& operands) {
    trace::ExperimentOptions experiment = gate.TakeExperiment();
    const trace::Rules rules = gate.rules.Read();
    gate.OpenReports({});
    experiment.programs = {ParseProgram(operands.front(), gate.shell), ParseProgram(operands.back(), gate.shell)};
    experiment.self_check = self_check;
    const auto show_pair = [](std::uint32_t pair) {
      ShowProgress([&] { return pair == 0 ? "warming up" : fmt::format("pair {}", pair); });
    };
    trace::SignalWatch signals;
    return RunExperiment(experiment, rules, gate.Files(), {show_pair, Warn, ShowFailedRun}, signals);
  }

  int Run(const std::vector<std::string>& operands) {
    CheckUsage(operands);
    trace::Comparison comparison = run || self_check ? CompareCommands(operands) : CompareStored(operands);
    comparison.self_check = self_check;
    comparison.sides = {operands.front(), operands.back()};
    if (run || self_check) comparison.commands = comparison.sides;
    comparison.unasked = gate.UnaskedEvents();
    for (const std::string& warning : comparison.warnings) Warn(warning);
    gate.DeliverReports([&](const trace::ReportStyle& style) { return trace::RenderComparison(comparison, style); });
    if (comparison.verdict == trace::Verdict::kRegressed) return kFinding;
    const bool must_decide = gate.fail_inconclusive || !comparison.head_failure.empty();
    return comparison.verdict == trace::Verdict::kInconclusive && must_decide ? kUndecided : kDone;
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
      {"--run", "", "BASE and HEAD are commands, to be run in pairs", Enable(state->run)},
      {"--self-check", "", "Compare one command with itself, to measure the noise", Enable(state->self_check)},
      {"--paired", "", "The stored runs were interleaved, so pair them", Enable(state->paired)},
  };
  state->gate.AddOptions(command);
  command.common = {"--run",   "--duet",       "--stacks",   "--self-check", "--threshold",
                    "--rules", "--exact-only", "--max-time", "--format",     "--output"};
  command.most_operands = 2;
  command.run = [state](const std::vector<std::string>& operands) { return state->Run(operands); };
  return command;
}

}  // namespace ludus::cmd
