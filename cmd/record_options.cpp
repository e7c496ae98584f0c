#include "cmd/record_options.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "cmd/shared_options.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/model/gpu.hpp"

namespace ludus::cmd {
namespace {

using trace::StackOptions;

std::vector<std::string> SplitNames(const std::string& list) {
  std::vector<std::string> names;
  for (std::size_t start = 0, end = 0; start <= list.size(); start = end + 1) {
    end = list.find_first_of(",/", start);
    // The commas in "cpu/event=0xc0,umask=1/" are part of the name.
    if (end != std::string::npos && list[end] == '/') end = list.find(',', list.find('/', end + 1));
    end = std::min(end, list.size());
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

std::vector<Option> OptionsForStacks(StackOptions& options) {
  constexpr const char* kGroup = "Stacks";
  const auto set_unwinding = [&options](const std::string& how) {
    if (!how.empty() && how != "dwarf" && how != "fp") throw trace::Error("use dwarf or fp");
    options.unwinding = how == "fp" ? StackOptions::kFramePointers : StackOptions::kDwarf;
  };
  const auto set_frequency = [&options](const std::string& count) {
    options.frequency = ParseCount(count, 1, StackOptions::kHighestFrequency);
  };
  const auto set_size = [&options](const std::string& text) {
    const std::uint64_t size = trace::ParseSize(text);
    if (size < StackOptions::kLeastCopied || size > StackOptions::kMostCopied)
      throw trace::Error("the size must be from 1K to 64K");
    options.copied_bytes = size;
  };
  return {{"--stacks", "[=HOW]", "Sample call stacks, through dwarf (default) or fp", set_unwinding, kGroup},
          {"--frequency", "N", "Samples a second of each busy thread (default: 1000)", set_frequency, kGroup},
          {"--stack-size", "SIZE", "How much of a stack to unwind (default: 32K)", set_size, kGroup},
          {"--no-inline", "", "Count inlined code as its caller's, as perf report does", Enable(options.no_inline),
           kGroup}};
}

std::vector<Option> OptionsForSpans(trace::RecordOptions& options) {
  constexpr const char* kGroup = "Spans";
  trace::ProbeOptions& probe = options.probe;
  return {{"--buffer", "SIZE", "The probe's buffer in each process (default: 64M)",
           [&probe](const std::string& size) { probe.buffer_bytes = ParseBufferSize(size); }, kGroup},
          {"--hook-frames", "", "End a frame at each present of SDL, GL or Vulkan", Enable(probe.hook_frames), kGroup},
          {"--frame-limit", "N", "End each run after this many frames",
           [&probe](const std::string& count) { probe.frame_limit = ParseCount(count, 1, INT64_MAX); }, kGroup},
          {"--per-span", "LIST", "Measure each span: cpu, heap, and perf events",
           [&options](const std::string& list) { AddPerSpan(list, options); }, kGroup},
          {"--level", "LEVEL", "GPU detail: off, timing, structure, workload (default), verbose",
           [&probe](const std::string& level) { probe.gpu_level = ParseProbeLevel(level); }, kGroup},
          {"--collect", "FILE", "Add the trace that the program writes there", Append(options.collect), kGroup}};
}

std::vector<Option> OptionsForCounters(trace::RecordOptions& options) {
  constexpr std::int64_t kShortestIntervalNs = 100'000;
  std::vector<Option> all{
      {"-e,--events", "LIST", "Perf events to count; see 'list events'",
       [&options](const std::string& list) {
         for (const std::string& name : SplitNames(list)) options.events.push_back(name);
       }},
      {"--require-events", "", "Fail if a perf event cannot be counted", Enable(options.require_events)},
      {"--interval", "TIME", "Time between readings (default: 10ms)",
       [&options](const std::string& time) { options.interval_ns = ParseDuration(time, kShortestIntervalNs); }},
      {"--pss", "", "Also read the proportional set size, which is slow", Enable(options.pss)},
      {"--heap", "[=stacks]", "Count malloc and new; =stacks says who allocated",
       [&options](const std::string& how) {
         if (!how.empty() && how != "stacks") throw trace::Error("use --heap or --heap=stacks");
         options.heap = true;
         options.heap_stacks = options.heap_stacks || !how.empty();
       }},
      {"--heap-interval", "SIZE", "Bytes between heap samples; 1 takes every allocation",
       [&options](const std::string& text) {
         const std::uint64_t size = trace::ParseSize(text);
         if (size < 1 || size > 1U << 30U) throw trace::Error("the size must be from 1 to 1G");
         options.heap_interval = size;
       }},
      {"--waits", "", "Time threads' waits; with --stacks, find where they block",
       [&options](const std::string&) { options.waits = options.blocked_stacks = true; }},
      {"--no-waits", "", "Do not time waits; record times them by default",
       [&options](const std::string&) { options.waits = options.blocked_stacks = false; }},
      {"--simulate", "", "Only count instructions, exactly, under Valgrind", Enable(options.simulate)}};
  return InGroup("Counters, memory and waits", std::move(all));
}

std::vector<Option> OptionsForRuns(RecordSettings& settings) {
  trace::RecordOptions& options = settings.options;
  const auto set_runs = [](std::uint32_t& runs, std::uint64_t least) {
    return [&runs, least](const std::string& count) {
      runs = static_cast<std::uint32_t>(ParseCount(count, least, trace::kRunLimit.most));
    };
  };
  std::vector<Option> all{
      {"--pid", "PID", "Attach to a running process, until Ctrl-C",
       [&options](const std::string& pid) { options.pid = static_cast<int>(ParseCount(pid, 1, INT32_MAX)); }},
      {"--duration", "TIME", "End each run after this long",
       [&options](const std::string& time) { options.duration_ns = ParseDuration(time, 1); }},
      {"--repeat", "N", "Record this many runs into the one capture", set_runs(options.repeat, 1)},
      {"--warmup", "N", "Run this many times first, unrecorded", set_runs(options.warmup, 0)},
      {"--label", "TEXT", "A short name for the runs", Store(options.label)},
      {"--note", "TEXT", "A remark to keep with the runs", Store(options.note)},
      TagOption(options.tags),
      {"--byte-budget", "SIZE", "Warn once when the capture passes this size",
       [&settings](const std::string& size) { settings.byte_budget = trace::ParseSize(size); }},
      {"-q,--quiet", "", "Print no results at the end", Enable(settings.quiet)}};
  return InGroup("Runs", std::move(all));
}

}  // namespace

std::vector<Option> RecordingOptions(RecordSettings& settings) {
  trace::RecordOptions& options = settings.options;
  std::vector<Option> all;
  for (const std::vector<Option>& group : {OptionsForRuns(settings), OptionsForCounters(options),
                                           OptionsForStacks(options.stacks), OptionsForSpans(options)})
    all.insert(all.end(), group.begin(), group.end());
  for (Option& option : all) option = Noted(std::move(option), settings.given);
  return all;
}

void CheckRecordingOptions(const RecordSettings& settings) {
  constexpr std::array<std::string_view, 9> kSuitSimulation{
      "--simulate", "--repeat", "--warmup", "--label", "--note", "--tag", "--byte-budget", "--quiet", "--no-waits"};
  const trace::RecordOptions& recording = settings.options;
  for (const std::string& name : settings.given) {
    if (recording.simulate && std::ranges::count(kSuitSimulation, name) == 0)
      throw UsageError("--simulate only counts the instructions of a command, so it cannot take " + name);
  }
  const StackOptions& options = recording.stacks;
  if (recording.heap_interval && !recording.heap_stacks) throw UsageError("--heap-interval needs --heap=stacks");
  if ((options.frequency || (options.no_inline && !recording.heap_stacks)) && options.unwinding == StackOptions::kNone)
    throw UsageError("--frequency and --no-inline need --stacks");
  if (options.copied_bytes && options.unwinding != StackOptions::kDwarf)
    throw UsageError("--stack-size needs --stacks, and has no effect on --stacks=fp");
}

trace::OpenedTrace OpenAnyTrace(const std::string& path) {
  trace::TraceFileOptions options;
  options.read.measures = trace::MeasureForm::kTyped;
  auto file = std::make_unique<trace::TraceFile>(path, std::move(options));
  const trace::Trace* const tables = &file->trace();
  return {std::move(file), tables};
}

}  // namespace ludus::cmd
