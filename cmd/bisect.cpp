#include "libtrace/bisect/bisect.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cmd/command_words.hpp"
#include "cmd/console.hpp"
#include "cmd/gate_options.hpp"
#include "libtrace/base/escape.hpp"
#include "libtrace/report/bisect_report.hpp"

namespace ludus::cmd {
namespace {

struct Bisect {
  GateSettings gate;
  trace::BisectOptions options;
  std::string build;
  std::optional<std::int64_t> timeout_ns;
  bool quiet = false;

  [[nodiscard]] trace::BisectListener Listener() const {
    const auto show_activity = [this](const std::string& activity) {
      if (!quiet) ShowProgressNow(activity);
    };
    // These lines are not only for a terminal: a search can take hours, and a CI job's log should show how far it got.
    const auto show_step = [this](const trace::BisectStep& step, const trace::Bisection& bisection) {
      if (!quiet) Say(trace::ForTerminal(trace::Describe(step, bisection)) + '\n');
    };
    return {show_activity, show_step, Warn, ShowFailedRun};
  }

  int Run(const std::vector<std::string>& operands) {
    if (build.empty())
      throw UsageError("bisect needs --build 'COMMAND'; if there is nothing to build, use --build true");
    const std::vector<std::string> words(operands.begin() + 2, operands.end());
    options.good = operands[0];
    options.bad = operands[1];
    options.build = ParseProgram(build, true);
    options.command =
        ParseProgram(gate.shell ? fmt::to_string(fmt::join(words, " ")) : trace::ForShell(words), gate.shell);
    options.experiment = gate.TakeExperiment();
    options.experiment.longest_run_ns = timeout_ns;
    options.rules = gate.rules.Read();
    gate.OpenReports({});
    trace::Bisection bisection = trace::Bisect(options, gate.Files(), Listener());
    bisection.comparison->unasked = gate.UnaskedEvents();
    gate.DeliverReports([&](const trace::ReportStyle& style) { return trace::RenderBisection(bisection, style); });
    return bisection.Found() ? kDone : kUndecided;
  }
};

}  // namespace

Command BisectCommand() {
  const auto state = std::make_shared<Bisect>();
  Command command{"bisect", "GOOD BAD --build 'COMMAND' -- COMMAND...", "Find the commit that made a program slower",
                  "  ludus-prof bisect v1.0 HEAD --duet --build 'make -j8' -- ./game --benchmark\n"
                  "  ludus-prof bisect v1.0 HEAD --stacks --report html=bisect.html --build make -- ./solver"};
  command.options = {
      {"--build", "COMMAND", "Builds a fresh checkout; it is given to /bin/sh",
       [state](const std::string& text) {
         if (!std::exchange(state->build, text).empty())
           throw trace::Error("may be given only once; join the commands with &&");
       }},
      {"--metric", "GLOB", "The regressed metric to follow (default: the worst)", Store(state->options.metric)},
      {"--timeout", "TIME", "Skip a commit if one of its runs takes longer",
       [state](const std::string& time) { state->timeout_ns = ParseDuration(time, 1); }},
      {"-q,--quiet", "", "Show no progress", Enable(state->quiet)},
  };
  state->gate.AddOptions(command);
  command.common = {"--build", "--duet", "--stacks", "--metric", "--timeout", "--threshold", "--format", "--output"};
  command.least_operands = 3;
  command.most_operands = SIZE_MAX;
  command.run = [state](const std::vector<std::string>& operands) { return state->Run(operands); };
  return command;
}

}  // namespace ludus::cmd
