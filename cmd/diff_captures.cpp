#include "cmd/diff_captures.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "cmd/console.hpp"
#include "cmd/record_options.hpp"
#include "converters/formats.hpp"
#include "converters/live_capture.hpp"
#include "libtrace/gate/baseline.hpp"
#include "libtrace/gate/measurer.hpp"
#include "libtrace/io/folder.hpp"

namespace ludus::cmd {
namespace {

constexpr std::string_view kNativeFormat = "sgpt";

// The process's own figures survive any cut, and would pass by themselves.
void CheckCutLeftSomething(const std::string& name, const trace::Cuts& cuts, const trace::Capture& capture) {
  using trace::MetricKind;
  for (const trace::RunMetrics& run : capture) {
    const bool has_series = std::any_of(run.figures.begin(), run.figures.end(), [](const trace::Figure& figure) {
      return figure.kind != MetricKind::kProcess && figure.kind != MetricKind::kFrame &&
             figure.kind != MetricKind::kCapacity;
    });
    if (!run.spans.empty() || run.calls.Total() > 0 || (has_series && cuts.threads.empty())) return;
  }
  throw trace::Error(name +
                     ": the cuts leave nothing to compare; check --match, --thread, --frames, --start and --end");
}

}  // namespace

trace::Capture MeasureFile(const std::string& path, const Reading& reading, bool with_warnings) {
  const auto file = reading.Open(path, false);
  trace::Cuts cuts = reading.options().cuts;
  const bool has_cuts = cuts.Any();
  trace::Measurer measurer(file->trace(), reading.resources());
  try {
    file->PumpInto({&measurer});
  } catch (const trace::Error&) {
    // The cuts are for the other side: a baseline has no frames for them to find.
    if (!has_cuts || !trace::IsBaseline(file->trace())) throw;
  }
  cuts.frame_span.clear();
  cuts.no_inline = false;
  trace::Capture capture;
  try {
    capture = measurer.Take(cuts.Any());
  } catch (const trace::Error& error) {
    throw trace::Error(file->name() + ": " + error.what());
  }
  if (!capture.empty() && capture.front().cut && cuts.Any()) CheckCutLeftSomething(file->name(), cuts, capture);
  if (!with_warnings) return capture;
  WarnOfNotices(file->name(), file->trace());
  WarnOfDefects(file->name(), file->trace());
  if (cuts.Any() && !capture.empty() && !capture.front().cut)
    Warn(fmt::format("{}: a baseline cannot be cut; give the same cuts to convert --baseline", file->name()));
  return capture;
}

int ConvertToBaseline(const std::string& path, const Reading& reading, const Writing& writing, const Tags& tags) {
  if (writing.Format().name != kNativeFormat)
    throw UsageError(fmt::format("a baseline is written as sgpt, not {}", writing.Format().name));
  const std::vector<std::string> files = trace::FilesOf(path);
  const auto output = writing.Open(trace::Output::Mode::kWholeOrNothing, files);
  trace::Capture capture;
  for (const std::string& file : files) {
    for (trace::RunMetrics& run : MeasureFile(file, reading, true)) capture.push_back(std::move(run));
  }
  for (trace::RunMetrics& metrics : capture) {
    for (const auto& [key, value] : tags) metrics.run.tags[key] = value;
  }
  trace::Trace trace;
  trace::WriteBaseline(capture, trace, *writing.Format().open_writer(*output, trace, {}));
  ClearProgress();
  output->Commit();
  return kDone;
}

trace::CaptureFiles ExperimentFiles(const Reading& reading, std::optional<std::uint64_t> byte_budget) {
  const trace::Format* const format = &trace::WritableFormat(kNativeFormat);
  const auto record = [format, byte_budget](trace::Source& live, trace::Trace& trace, const std::string& path,
                                            const trace::Warner& warn) {
    trace::Output output(path, trace::Output::Mode::kAsItGoes);
    const trace::LiveTotals totals =
        CaptureLive(live, trace, output, {.format = format, .byte_budget = byte_budget, .warn = warn});
    for (const std::string& warning : RecordingWarnings(totals, trace, path)) warn(warning);
  };
  return {.record = record,
          .measure = [reading](const std::string& path,
                               bool with_cuts) { return MeasureFile(path, with_cuts ? reading : Reading(), false); },
          .open = OpenAnyTrace,
          .open_writer = [format](trace::Output& output,
                                  const trace::Trace& trace) { return format->open_writer(output, trace, {}); }};
}

}  // namespace ludus::cmd
