#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "cmd/byte_budget.hpp"
#include "cmd/capture_watch.hpp"
#include "cmd/console.hpp"
#include "cmd/own_traces.hpp"
#include "cmd/record_stacks.hpp"
#include "cmd/record_typhon.hpp"
#include "cmd/shared_options.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/model/gpu.hpp"
#include "libtrace/order/orderer.hpp"
#include "libtrace/record/child.hpp"
#include "libtrace/record/recorder.hpp"

namespace ludus::cmd {
namespace {

struct Record {
  trace::RecordOptions options;
  Writing writing{"capture.sgpt"};
  std::optional<std::uint64_t> byte_budget;
  bool quiet = false;

  int Run(const std::vector<std::string>& command) {
    options.command = command;
    options.open_trace = OpenOwnTrace;
    CheckTarget();
    CheckStackOptions(options.stacks);
    options.output_to_stderr = writing.path() == "-" || writing.path() == "/dev/stdout";
    const trace::Format& format = writing.FormatToRecord();
    trace::Trace trace;
    trace::Recorder recorder(trace, options);
    trace::Orderer ordered(recorder, trace, {});
    std::vector<std::string> inputs = options.collect;
    if (!command.empty()) inputs.push_back(command[0]);
    const auto output = writing.Open(trace::Output::Mode::kAsItGoes, inputs);
    if (!format.can_record)
      Warn(fmt::format("{} is written when a run ends; only sgpt survives a killed recorder", format.name));
    const auto writer = format.open_writer(*output, trace, {.resources = {}, .live = format.can_record});
    CaptureWatch watch(trace, *output, byte_budget);
    trace::Pump(format.can_record ? static_cast<trace::Source&>(recorder) : ordered, trace, {writer.get(), &watch});
    output->Commit();
    watch.CheckBudget();
    watch.WarnOfLosses();
    WarnOfNotices(output->name(), trace);
    writing.WarnOfLosses(*writer);
    const std::string title = fmt::format("ludus-prof: recorded to {} ({})", output->name(), SizeOf(output->size()));
    if (!quiet) Say(RenderText(watch.ClosingLines(title), StyleOf(STDERR_FILENO)));
    return recorder.exit_status();
  }

  void CheckTarget() const {
    if (options.pid.has_value() != options.command.empty())
      throw UsageError("record needs -- COMMAND..., --pid PID or --typhon HOST:PORT, and only one of them");
    if (options.pid && (options.repeat > 1 || options.warmup > 0 || !options.collect.empty()))
      throw UsageError("--repeat, --warmup and --collect need a command to run, and cannot take --pid");
    if (options.pid && options.heap)
      throw UsageError("the heap is accounted from a program's start, so it needs a command and cannot take --pid");
    if (std::count(options.collect.begin(), options.collect.end(), writing.path()) > 0)
      throw UsageError("--collect names the capture itself; give -o another name");
  }
};

std::vector<std::string> SplitNames(const std::string& list) {
  std::vector<std::string> names;
  for (std::size_t start = 0, end = 0; start <= list.size(); start = end + 1) {
    end = std::min(list.find(',', start), list.size());
    if (end == start) throw trace::Error("an event's name is empty");
    names.push_back(list.substr(start, end - start));
  }
  return names;
}

void AddPerSpan(const std::string& list, trace::RecordOptions& options) {
  std::vector<std::string>& events = options.probe.span_events;
  for (const std::string& name : SplitNames(list)) {
    if (name == "cpu") {
      options.probe.span_cpu = true;
    } else if (name == "heap") {
      options.probe.span_heap = options.heap = true;
    } else if (std::count(events.begin(), events.end(), name) == 0) {
      events.push_back(name);
    }
  }
  if (events.size() > trace::ProbeOptions::kMostSpanEvents)
    throw trace::Error(fmt::format("at most {} events can be counted per span", trace::ProbeOptions::kMostSpanEvents));
}

std::uint64_t ParseBufferSize(const std::string& text) {
  const std::uint64_t size = trace::ParseSize(text);
  if (size < trace::ProbeOptions::kLeastBuffer || size > trace::ProbeOptions::kMostBuffer)
    throw trace::Error("the size must be from 96K to 4G");
  return size;
}

// The probe counts its levels from "off".
std::uint32_t ParseProbeLevel(const std::string& text) {
  if (text == "off") return 0;
  if (const std::optional<trace::GpuLevel> level = trace::GpuLevelNamed(text)) return Index(*level) + 1;
  throw trace::Error(fmt::format("use off, {}", trace::kGpuLevelChoices));
}

void AddProbeOptions(Command& command, trace::RecordOptions& options) {
  constexpr const char* kGroup = "Spans";
  trace::ProbeOptions& probe = options.probe;
  command.options.insert(
      command.options.end(),
      {{"--buffer", "SIZE", "Each probe's pool of events (default: 64M)",
        [&probe](const std::string& size) { probe.buffer_bytes = ParseBufferSize(size); }, kGroup},
       {"--frame-limit", "N", "End each run after this many frames",
        [&probe](const std::string& count) { probe.frame_limit = ParseCount(count, 1, INT64_MAX); }, kGroup},
       {"--per-span", "LIST", "Measure each span: cpu, heap, and events",
        [&options](const std::string& list) { AddPerSpan(list, options); }, kGroup},
       {"--level", "LEVEL", "GPU detail: off, timing, structure, workload (default), verbose",
        [&probe](const std::string& level) { probe.gpu_level = ParseProbeLevel(level); }, kGroup},
       {"--collect", "FILE", "Add the trace that the program writes there", Append(options.collect), kGroup}});
}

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
  Command command{"record", "(-- COMMAND... | --pid PID)", "Record a program's spans, counters and memory",
                  "  ludus-prof record -- ./game --benchmark\n"
                  "  ludus-prof record -e cycles,instructions --repeat 10 --warmup 2 -- ./solver\n"
                  "  ludus-prof record --heap --per-span instructions,heap -- ./game\n"
                  "  ludus-prof record --stacks -- make -j8\n"
                  "  ludus-prof record --pid 4242 --frame-limit 600\n"
                  "  ludus-prof record -- ./bake --trace-to {trace}\n"
                  "  ludus-prof record -o - -- make | ludus-prof convert - -o build.json"};
  state->writing.AddOptions(command);
  command.options.insert(
      command.options.end(),
      {{"--pid", "PID", "Attach to a running process, until Ctrl-C",
        [&options](const std::string& pid) { options.pid = static_cast<int>(ParseCount(pid, 1, INT32_MAX)); }},
       {"-e,--events", "LIST", "Events to count; see 'list events'",
        [&options](const std::string& list) {
          for (const std::string& name : SplitNames(list)) options.events.push_back(name);
        }},
       {"--require-events", "", "Fail if an event cannot be counted", Enable(options.require_events)},
       {"--interval", "TIME", "Time between samples (default: 10ms)",
        [&options](const std::string& time) { options.interval_ns = ParseDuration(time, kShortestIntervalNs); }},
       {"--pss", "", "Also sample proportional set size, which is slow", Enable(options.pss)},
       {"--heap", "", "Account for malloc and new: counts, bytes, live and peak", Enable(options.heap)},
       {"--duration", "TIME", "End each run after this long",
        [&options](const std::string& time) { options.duration_ns = ParseDuration(time, 1); }},
       {"--repeat", "N", "Record this many runs into the one capture", set_runs(options.repeat, 1)},
       {"--warmup", "N", "Run this many times first, unrecorded", set_runs(options.warmup, 0)},
       {"--label", "TEXT", "A short name for the runs", Store(options.label)},
       {"--note", "TEXT", "A remark to keep with them", Store(options.note)},
       {"--byte-budget", "SIZE", "Warn once when the capture passes this size",
        [state](const std::string& size) { state->byte_budget = trace::ParseSize(size); }},
       {"-q,--quiet", "", "Leave out the closing lines", Enable(state->quiet)}});
  AddStackOptions(command, options.stacks);
  AddProbeOptions(command, options);
  command.least_operands = 0;
  command.most_operands = SIZE_MAX;
  command.operands_are_a_command = true;
  command.failure_status = kRecorderFailed;
  command.run = [state](const std::vector<std::string>& operands) {
    try {
      return state->Run(operands);
    } catch (const trace::ClosedPipe&) {
      return int{kRecorderFailed};  // Quietly, but the program was cut short and must not seem to have succeeded.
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
