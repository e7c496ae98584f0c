#include "cmd/console.hpp"
#include "cmd/diff_captures.hpp"
#include "cmd/shared_options.hpp"
#include "libtrace/order/nester.hpp"
#include "libtrace/transform/level_cut.hpp"

namespace ludus::cmd {
namespace {

struct Convert {
  Reading reading;
  Writing writing{"-"};
  trace::GpuLevel level = trace::GpuLevel::kVerbose;
  bool baseline = false;

  [[nodiscard]] int Run(const std::string& path) const {
    if (baseline) return ConvertToBaseline(path, reading, writing);
    const auto output = writing.Open(trace::Output::Mode::kWholeOrNothing, {path});
    const auto file = reading.Open(path, writing.NeedsText());
    const auto writer = writing.OpenWriter(*output, file->trace(), reading.resources(), path);
    trace::OverlapCheck overlaps(file->trace());
    trace::LevelCut source(*file, file->trace(), level);
    file->PumpInto({&overlaps, writer.get()}, &source);
    ClearProgress();
    output->Commit();
    WarnOfNotices(file->name(), file->trace());
    WarnOfDefects(file->name(), file->trace());
    writing.WarnOfLosses(writer->losses());
    return kDone;
  }
};

}  // namespace

Command ConvertCommand() {
  const auto state = std::make_shared<Convert>();
  Command command{"convert", "TRACE", "Write a trace, or a part of it, in another format",
                  "  ludus-prof convert trace.json -o trace.sgpt\n"
                  "  ludus-prof convert capture.sgpt --frames 100:110 -o hitch.json.gz\n"
                  "  ludus-prof convert torn.sgpt -o sound.sgpt\n"
                  "  ludus-prof convert capture.sgpt -o profile.pb.gz\n"
                  "  ludus-prof convert capture.sgpt --table frames -o frames.csv\n"
                  "  ludus-prof convert - --to chrome-json < capture.sgpt | jq ."};
  state->writing.AddOptions(command);
  state->writing.AddTableOption(command);
  command.options.push_back({"--level", "LEVEL", "GPU detail to keep: timing, structure, workload, verbose",
                             [state](const std::string& name) { state->level = trace::ParseGpuLevel(name); }});
  command.options.push_back(
      {"--baseline", "", "Keep only what diff needs: small enough to commit", Enable(state->baseline)});
  state->reading.AddOptions(command);
  command.run = [state](const std::vector<std::string>& operands) { return state->Run(operands[0]); };
  return command;
}

}  // namespace ludus::cmd
