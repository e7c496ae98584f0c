#include "cmd/console.hpp"
#include "cmd/diff_captures.hpp"
#include "cmd/shared_options.hpp"
#include "libtrace/order/nester.hpp"
#include "libtrace/transform/level_cut.hpp"

namespace ludus::cmd {
namespace {

// Adds the user's tags to each run, just before the writer describes it.
class Tagger final : public trace::Sink {
 public:
  Tagger(trace::Trace& trace, const Tags& tags) : trace_(trace), tags_(tags) {}

  void Write(const trace::Batch& /*batch*/) override {}
  void EndRun(std::uint32_t run) override {
    for (const auto& [key, value] : tags_) trace_.runs[run].tags[key] = value;
  }

 private:
  trace::Trace& trace_;
  const Tags& tags_;
};

struct Convert {
  Reading reading;
  Writing writing{"-"};
  trace::GpuLevel level = trace::GpuLevel::kVerbose;
  Tags tags;
  bool baseline = false;

  [[nodiscard]] int Run(const std::string& path) const {
    if (baseline) return ConvertToBaseline(path, reading, writing, tags);
    const auto output = writing.Open(trace::Output::Mode::kWholeOrNothing, {path});
    const auto file = reading.Open(path, writing.NeedsText());
    const auto writer = writing.OpenWriter(*output, file->trace(), reading.resources(), path);
    trace::OverlapCheck overlaps(file->trace());
    trace::LevelCut source(*file, file->trace(), level);
    Tagger tagger(file->trace(), tags);
    file->PumpInto({&overlaps, &tagger, writer.get()}, &source);
    ClearProgress();
    output->Commit();
    WarnOfNotices(file->name(), file->trace());
    WarnOfDefects(file->name(), file->trace());
    WarnOfMissingNames(*file);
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
  command.options.push_back(TagOption(state->tags));
  state->reading.AddOptions(command);
  command.common = {"--output", "--to", "--baseline", "--table"};
  command.run = [state](const std::vector<std::string>& operands) { return state->Run(operands[0]); };
  return command;
}

}  // namespace ludus::cmd
