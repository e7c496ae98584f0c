#include "libtrace/transform/merge.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <set>

#include <fmt/format.h>

#include "cmd/console.hpp"
#include "cmd/shared_options.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/order/nester.hpp"

namespace ludus::cmd {
namespace {

// What each input is called in the result: its path, with a number from its second use on.
std::vector<std::string> Origins(const std::vector<std::string>& paths) {
  std::vector<std::string> origins;
  std::set<std::string> taken;
  std::map<std::string, unsigned> uses;
  for (const std::string& path : paths) {
    const std::string name = path == "-" ? "standard input" : trace::ToValidUtf8(path);
    std::string origin = name;
    while (!taken.insert(origin).second) origin = fmt::format("{}#{}", name, ++uses[name] + 1);
    origins.push_back(origin);
  }
  return origins;
}

// The origin of the input that `file` names, or nothing.
std::optional<std::string> OriginOf(const std::string& file, const std::vector<std::string>& paths,
                                    const std::vector<std::string>& origins) {
  if (std::count(origins.begin(), origins.end(), file) > 0) return file;
  for (std::size_t index = 0; index < paths.size(); ++index) {
    if (std::error_code absent; paths[index] == file || std::filesystem::equivalent(paths[index], file, absent))
      return origins[index];
  }
  return std::nullopt;
}

struct MergeFiles {
  Reading reading;
  Writing writing{"-"};
  trace::MergeOptions options;
  std::vector<std::pair<std::string, std::int64_t>> offsets;

  void AddOffset(const std::string& text) {
    const std::size_t equals = text.rfind('=');
    if (equals == std::string::npos)
      throw trace::Error(fmt::format("'{}' is not FILE=TIME, as in gpu.json=-2ms", text));
    const std::string_view time = std::string_view(text).substr(equals + 1);
    const std::int64_t size = trace::ParseTime(time.substr(time.starts_with('-') || time.starts_with('+') ? 1 : 0));
    offsets.emplace_back(text.substr(0, equals), time.starts_with('-') ? -size : size);
  }

  // By origin. Whether an input has the run that is named shows only once it has been read.
  [[nodiscard]] std::map<std::string, std::int64_t> OffsetsOf(const std::vector<std::string>& paths,
                                                              const std::vector<std::string>& origins) const {
    std::map<std::string, std::int64_t> by_origin;
    for (const auto& [file, time] : offsets) {
      std::optional<std::string> origin = OriginOf(file, paths, origins);
      if (const std::size_t run = file.rfind(" run "); !origin && run != std::string::npos) {
        origin = OriginOf(file.substr(0, run), paths, origins);
        if (origin) origin->append(file, run);
      }
      if (!origin) throw UsageError(fmt::format("--offset: '{}' is not one of the inputs", file));
      if (!by_origin.try_emplace(*origin, time).second)
        throw UsageError(fmt::format("--offset: '{}' is given twice; give it one offset", *origin));
    }
    return by_origin;
  }

  void Check(const std::vector<std::string>& paths) const {
    if (std::count(paths.begin(), paths.end(), "-") > 1) throw UsageError("standard input can be read only once");
    if (options.as_runs && (options.alignment.by != trace::Alignment::By::kWhatIsKnown || !offsets.empty()))
      throw UsageError("--as-runs leaves each input its own timeline, so it cannot take --align or --offset");
  }

  [[nodiscard]] int Run(const std::vector<std::string>& paths) const {
    Check(paths);
    const std::vector<std::string> origins = Origins(paths);
    std::map<std::string, std::int64_t> offsets_ns = OffsetsOf(paths, origins);
    const auto output = writing.Open(trace::Output::Mode::kWholeOrNothing, paths);
    const Reading whole = reading.WithoutCuts();  // Cuts are made on the joint timeline.
    trace::Trace merged;
    trace::Merge merge(merged, options, reading.resources());
    for (std::size_t index = 0; index < paths.size(); ++index) {
      const auto file = whole.Open(paths[index], writing.NeedsText());
      trace::OverlapCheck overlaps(file->trace());
      const auto offset = offsets_ns.extract(origins[index]);
      file->PumpInto({&overlaps, merge.Add(file->trace(), origins[index], offset ? offset.mapped() : 0).get()});
      WarnOfNotices(file->name(), file->trace());
      WarnOfDefects(file->name(), file->trace());
      WarnOfMissingNames(*file);
    }
    for (const auto& [run, time] : offsets_ns) {
      if (!merge.Move(run, time))
        throw UsageError(fmt::format("--offset: '{}' is not the second or a later run of that input", run));
    }
    for (const std::string& remark : merge.Arrange()) Warn(remark);

    const trace::Cuts& cuts = reading.options().cuts;
    trace::Cutter cutter(merge, merged, cuts);
    const auto writer = writing.OpenWriter(*output, merged, reading.resources());
    trace::Pump(cuts.Any() ? static_cast<trace::Source&>(cutter) : merge, merged, {writer.get()});
    ClearProgress();
    output->Commit();
    writing.WarnOfLosses(writer->losses());
    return kDone;
  }
};

}  // namespace

Command MergeCommand() {
  const auto state = std::make_shared<MergeFiles>();
  Command command{"merge", "TRACE...", "Join traces of any formats on one timeline",
                  "  ludus-prof merge server.typhon-trace client.sgpt -o both.json.gz\n"
                  "  ludus-prof merge cpu.json gpu.json --align marker:LevelLoaded --offset gpu.json=-2ms -o all.sgpt\n"
                  "  ludus-prof merge build/*.cpp.json | ludus-prof summarize -\n"
                  "  ludus-prof merge --as-runs run-*.json -o runs.sgpt"};
  state->writing.AddOptions(command);
  state->writing.AddTableOption(command);
  command.options.insert(
      command.options.end(),
      {{"--align", "HOW", "clock (default where known), start, marker:NAME",
        [state](const std::string& how) { state->options.alignment = trace::Alignment::Parse(how); }},
       {"--offset", "FILE=TIME", "Then move this input by so much (repeatable)",
        [state](const std::string& text) { state->AddOffset(text); }},
       {"--as-runs", "", "Make each input a run of one capture", Enable(state->options.as_runs)}});
  state->reading.AddOptions(command);
  command.common = {"--output", "--to", "--align", "--offset", "--as-runs"};
  command.most_operands = SIZE_MAX;
  command.run = [state](const std::vector<std::string>& operands) { return state->Run(operands); };
  return command;
}

}  // namespace ludus::cmd
