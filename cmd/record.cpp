#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "cmd/closing_lines.hpp"
#include "cmd/console.hpp"
#include "cmd/interruption.hpp"
#include "cmd/record_options.hpp"
#include "cmd/shared_options.hpp"
#include "converters/live_capture.hpp"
#include "converters/typhon/live.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/record/flight/flight_recorder.hpp"
#include "libtrace/record/process/child.hpp"
#include "libtrace/record/process/exit_status.hpp"

namespace ludus::cmd {
namespace {

using EngineStream = trace::typhon::LiveSource;

// The other options of a recording need a program.
constexpr std::array<std::string_view, 6> kStreamOptions{"--tag",   "--duration", "--byte-budget",
                                                         "--label", "--note",     "--quiet"};

std::string NameAndSize(const trace::Output& output) {
  return fmt::format("{} ({})", output.name(), trace::FormatSize(static_cast<double>(output.size())));
}

std::string TicksAndEvents(const trace::LiveTotals& totals) {
  return trace::Plural(totals.frames, "tick") + ", " + trace::Plural(totals.events, "event");
}

std::string_view Describe(EngineStream::Ending ending) {
  if (ending == EngineStream::Ending::kShutdown) return "the engine shut down";
  return ending == EngineStream::Ending::kLost ? "the connection was lost" : "the engine is still running";
}

struct Record {
  RecordSettings settings;
  Writing writing{"capture.sgpt"};
  std::optional<trace::Endpoint> engine;
  trace::RingOptions ring;
  std::vector<std::string> program_options;  // Those that were given.

  int Run(const std::vector<std::string>& command) {
    if (engine) return RecordEngine(*engine, command);
    try {
      return RecordProgram(command);
    } catch (const trace::ClosedPipe&) {
      return trace::kRecorderFailedStatus;  // Quietly, but the program was cut short and must not seem to have
                                            // succeeded.
    } catch (const trace::CannotStart& error) {
      Complain(error.what());
      return error.status;
    }
  }

  int RecordProgram(const std::vector<std::string>& command) {
    trace::RecordOptions& options = settings.options;
    options.command = command;
    options.open_trace = OpenAnyTrace;
    options.warn = Warn;
    CheckTarget();
    CheckRecordingOptions(settings);
    CheckRing();
    options.output_to_stderr = writing.path() == "-" || writing.path() == "/dev/stdout";
    const trace::Format& format = writing.FormatToRecord();
    trace::Trace trace;
    trace::Trace unwritten;  // All that a ring has seen.
    trace::Recorder recorder(options.for_ring ? unwritten : trace, options);
    std::optional<trace::FlightRecorder> windows;
    if (options.for_ring) windows.emplace(recorder, unwritten, trace, ring);
    std::vector<std::string> inputs = options.collect;
    if (!command.empty()) inputs.push_back(command[0]);
    const auto output = writing.Open(trace::Output::Mode::kAsItGoes, inputs);
    if (!format.can_record)
      Warn(fmt::format("{} is written when a run ends; only sgpt survives a killed recorder", format.name));
    ClosingLines closing(trace);
    const trace::LiveTotals totals =
        CaptureLive(windows ? static_cast<trace::Source&>(*windows) : recorder, trace, *output,
                    {.format = &format, .byte_budget = settings.byte_budget, .warn = Warn, .observer = &closing});
    for (const std::string& warning : RecordingWarnings(totals, trace, output->name())) Warn(warning);
    writing.WarnOfLosses(totals.unwritten);
    if (!settings.quiet)
      Say(RenderText(closing.Result("ludus-prof: recorded to " + NameAndSize(*output)), StyleOf(STDERR_FILENO)));
    return recorder.exit_status();
  }

  [[nodiscard]] int RecordEngine(const trace::Endpoint& endpoint, const std::vector<std::string>& command) const {
    if (!command.empty() || !program_options.empty()) {
      throw UsageError("--typhon records an engine that is already running, so it cannot take " +
                       (command.empty() ? program_options.back() : "a command"));
    }
    const trace::Format& format = writing.FormatToRecord();
    trace::Trace trace;
    EngineStream stream(trace, {endpoint, settings.options.duration_ns, CatchInterruption()});
    trace.runs.back().label = settings.options.label;
    trace.runs.back().note = settings.options.note;
    trace.runs.back().tags = settings.options.tags;
    // Only now, so that an engine that is not there leaves an earlier capture alone.
    const auto output = writing.Open(trace::Output::Mode::kAsItGoes, {});
    const bool copies = format.name == "typhon";
    if (copies) stream.CopyTo(*output);
    if (!copies && !format.can_record)
      Warn(fmt::format("{} is written at the end; only sgpt and typhon survive a killed recorder", format.name));
    const auto show = [](const trace::LiveTotals& so_far) {
      ShowProgress([&] { return TicksAndEvents(so_far) + "; Ctrl-C stops"; });
    };
    const trace::LiveTotals totals = CaptureLive(
        stream, trace, *output,
        {.format = copies ? nullptr : &format, .byte_budget = settings.byte_budget, .warn = Warn, .on_progress = show});
    ClearProgress();
    writing.WarnOfLosses(totals.unwritten);
    WarnOfNotices(endpoint.ToString(), trace);
    WarnOfDefects(endpoint.ToString(), trace);
    if (!settings.quiet) {
      Say(fmt::format("ludus-prof: recorded {} to {}; {}\n", TicksAndEvents(totals), NameAndSize(*output),
                      Describe(stream.ending())));
    }
    return kDone;
  }

  void CheckRing() const {
    if (settings.options.for_ring && settings.options.simulate) throw UsageError("--simulate cannot take --ring");
    if (ring.trigger_frame_ns && !settings.options.for_ring) throw UsageError("--trigger-frame needs --ring");
    if (settings.options.for_ring && (settings.options.repeat > 1 || !settings.options.collect.empty()))
      throw UsageError("--ring keeps parts of one live run, so it cannot take --repeat or --collect");
  }

  std::vector<Option> RingOptions() {
    constexpr std::int64_t kShortestRingNs = 1'000'000;
    constexpr const char* kGroup = "Flight recorder";
    return {{"--ring", "TIME", "Keep the last TIME; write it on SIGUSR1 or at exit",
             [this](const std::string& time) {
               ring.length_ns = ParseDuration(time, kShortestRingNs);
               settings.options.for_ring = true;
             },
             kGroup},
            {"--trigger-frame", "TIME", "Also write it around each frame longer than TIME",
             [this](const std::string& time) { ring.trigger_frame_ns = ParseDuration(time, 1); }, kGroup}};
  }

  void CheckTarget() const {
    const trace::RecordOptions& options = settings.options;
    if (options.pid.has_value() != options.command.empty())
      throw UsageError("record needs -- COMMAND..., --pid PID or --typhon HOST:PORT, and only one of them");
    if (options.pid && (options.repeat > 1 || options.warmup > 0 || !options.collect.empty()))
      throw UsageError("--repeat, --warmup and --collect need a command to run, and cannot take --pid");
    if (options.pid && options.heap)
      throw UsageError("the heap is accounted from a program's start, so it needs a command and cannot take --pid");
    if (options.pid && options.probe.hook_frames)
      throw UsageError(
          "--hook-frames loads its hooks as a program starts, so it needs a command and cannot take --pid");
    if (std::count(options.collect.begin(), options.collect.end(), writing.path()) > 0)
      throw UsageError("--collect names the capture itself; give -o another name");
  }
};

}  // namespace

Command RecordCommand() {
  const auto state = std::make_shared<Record>();
  Command command{"record", "(-- COMMAND... | --pid PID)", "Record a program's spans, counters and memory",
                  "  ludus-prof record -- ./game --benchmark\n"
                  "  ludus-prof record -e cycles,instructions --repeat 10 --warmup 2 -- ./solver\n"
                  "  ludus-prof record --heap --per-span instructions,heap -- ./game\n"
                  "  ludus-prof record --stacks -- make -j8\n"
                  "  ludus-prof record --stacks --waits --heap=stacks -- ./game\n"
                  "  ludus-prof record --ring 5s --trigger-frame 50ms -- ./game\n"
                  "  ludus-prof record --simulate --tag commit=1a2b3c4 -- ./solver\n"
                  "  ludus-prof record --pid 4242 --frame-limit 600\n"
                  "  ludus-prof record -- ./bake --trace-to {trace}\n"
                  "  ludus-prof record -o - -- make | ludus-prof convert - -o build.json\n"
                  "  ludus-prof record --typhon localhost:9100 --duration 30s"};
  state->settings.options.processes = state->settings.options.waits = true;
  state->writing.AddOptions(command);
  for (const Option& option : RecordingOptions(state->settings)) {
    const bool suits_stream = std::count(kStreamOptions.begin(), kStreamOptions.end(), option.LongName()) > 0;
    command.options.push_back(suits_stream ? option : Noted(option, state->program_options));
  }
  for (const Option& option : state->RingOptions()) command.options.push_back(Noted(option, state->program_options));
  command.options.push_back({"--typhon", "HOST:PORT", "Record a Typhon engine's live stream instead",
                             [state](const std::string& text) { state->engine = trace::Endpoint::Parse(text); }});
  command.common = {"--output", "--stacks",   "--heap",   "--waits", "--events",
                    "--pid",    "--duration", "--repeat", "--quiet"};
  command.least_operands = 0;
  command.most_operands = SIZE_MAX;
  command.operands_are_a_command = true;
  command.failure_status = trace::kRecorderFailedStatus;
  command.run = [state](const std::vector<std::string>& operands) { return state->Run(operands); };
  return command;
}

}  // namespace ludus::cmd
