#include <unistd.h>

#include <fmt/core.h>

#include "cmd/console.hpp"
#include "cmd/record_typhon.hpp"
#include "cmd/shared_options.hpp"
#include "converters/report/summary_report.hpp"
#include "libtrace/analysis/summarizer.hpp"
#include "libtrace/model/units.hpp"
#include "libtrace/order/orderer.hpp"
#include "libtrace/record/child.hpp"
#include "libtrace/record/recorder.hpp"

namespace ludus::cmd {
namespace {

std::string SizeOf(std::uint64_t bytes) { return trace::FormatSize(static_cast<double>(bytes)); }

// Watches the capture being written, for the byte budget and for the closing lines.
class Tally final : public trace::Sink {
 public:
  Tally(trace::Trace& trace, const trace::Output& output, std::optional<std::uint64_t> budget)
      : output_(output), budget_(budget), summarizer_(trace, {}) {}

  void BeginRun(std::uint32_t run) override { summarizer_.BeginRun(run); }
  void EndRun(std::uint32_t run) override { summarizer_.EndRun(run); }

  // Each series comes in order by itself; spans would need sorting, which can wait for summarize.
  void Write(const trace::Batch& batch) override {
    counters_.Clear();
    for (const trace::Event& event : batch.events) {
      if (event.kind == trace::Kind::kCounter) counters_.Add(event);
    }
    summarizer_.Write(counters_);
    CheckBudget();
  }

  void CheckBudget() {
    if (output_.size() <= budget_.value_or(UINT64_MAX)) return;
    Warn(fmt::format("the capture has reached {}, past the --byte-budget of {}; recording goes on",
                     SizeOf(output_.size()), SizeOf(budget_.value_or(0))));
    budget_.reset();
  }

  [[nodiscard]] trace::Summary Result() const { return summarizer_.Result(); }

 private:
  const trace::Output& output_;
  std::optional<std::uint64_t> budget_;
  trace::Summarizer summarizer_;
  trace::Batch counters_;
};

struct Record {
  trace::RecordOptions options;
  Writing writing{"capture.sgpt"};
  std::optional<std::uint64_t> byte_budget;
  bool quiet = false;

  int Run(const std::vector<std::string>& command) {
    options.command = command;
    options.output_to_stderr = writing.path() == "-" || writing.path() == "/dev/stdout";
    const trace::Format& format = writing.Format();
    trace::Trace trace;
    trace::Recorder recorder(trace, options);
    trace::Orderer ordered(recorder, trace, {});
    const auto output = writing.Open(trace::Output::Mode::kAsItGoes, {command[0]});
    if (!format.can_record)
      Warn(fmt::format("{} is written when a run ends; only sgpt survives a killed recorder", format.name));
    const auto writer = format.open_writer(*output, trace, {.resources = {}, .live = format.can_record});
    Tally tally(trace, *output, byte_budget);
    trace::Pump(format.can_record ? static_cast<trace::Source&>(recorder) : ordered, trace, {writer.get(), &tally});
    output->Commit();
    tally.CheckBudget();
    writing.WarnOfLosses(*writer);
    const std::string title = fmt::format("ludus-prof: recorded to {} ({})", output->name(), SizeOf(output->size()));
    if (!quiet) Say(RenderText(RecordingDocument(tally.Result(), title), StyleOf(STDERR_FILENO)));
    return recorder.exit_status();
  }

  void AddEvents(const std::string& names) {
    for (std::size_t start = 0, end = 0; start <= names.size(); start = end + 1) {
      end = std::min(names.find(',', start), names.size());
      if (end == start) throw trace::Error("an event's name is empty");
      options.events.push_back(names.substr(start, end - start));
    }
  }
};

}  // namespace

Command RecordCommand() {
  constexpr std::int64_t kShortestIntervalNs = 100'000;
  const auto state = std::make_shared<Record>();
  trace::RecordOptions& options = state->options;
  const auto set_runs = [](std::uint32_t& runs, std::uint64_t least) {
    return [&runs, least](const std::string& count) {
      runs = static_cast<std::uint32_t>(ParseCount(count, least, trace::kRunLimit.most));
    };
  };
  Command command{"record", "-- COMMAND...", "Run a program and record its counters and memory",
                  "  ludus-prof record -- ./game --benchmark\n"
                  "  ludus-prof record -e cycles,instructions --repeat 10 --warmup 2 -- ./solver\n"
                  "  ludus-prof record -o - -- make | ludus-prof convert - -o build.json"};
  state->writing.AddOptions(command);
  command.options.insert(
      command.options.end(),
      {{"-e,--events", "LIST", "Events to count; see 'list events'",
        [state](const std::string& names) { state->AddEvents(names); }},
       {"--require-events", "", "Fail if an event cannot be counted", Enable(options.require_events)},
       {"--interval", "TIME", "Time between samples (default: 10ms)",
        [&options](const std::string& time) { options.interval_ns = ParseDuration(time, kShortestIntervalNs); }},
       {"--pss", "", "Also sample proportional set size, which is slow", Enable(options.pss)},
       {"--duration", "TIME", "End each run after this long",
        [&options](const std::string& time) { options.duration_ns = ParseDuration(time, 1); }},
       {"--repeat", "N", "Record this many runs into the one capture", set_runs(options.repeat, 1)},
       {"--warmup", "N", "Run this many times first, unrecorded", set_runs(options.warmup, 0)},
       {"--label", "TEXT", "A short name for the runs", Store(options.label)},
       {"--note", "TEXT", "A remark to keep with them", Store(options.note)},
       {"--byte-budget", "SIZE", "Warn once when the capture passes this size",
        [state](const std::string& size) { state->byte_budget = trace::ParseSize(size); }},
       {"-q,--quiet", "", "Leave out the closing lines", Enable(state->quiet)}});
  command.most_operands = SIZE_MAX;
  command.operands_are_a_command = true;
  command.failure_status = kRecorderFailed;
  command.run = [state](const std::vector<std::string>& operands) {
    try {
      return state->Run(operands);
    } catch (const trace::CannotStart& error) {
      Complain(error.what());
      return error.status;
    }
  };
  AddTyphonRecording(command, [state] {
    const trace::RecordOptions& chosen = state->options;
    return TyphonRecording{state->writing, chosen.duration_ns, state->byte_budget,
                           chosen.label,   chosen.note,        state->quiet};
  });
  return command;
}

}  // namespace ludus::cmd
