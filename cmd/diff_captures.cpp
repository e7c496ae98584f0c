#include "cmd/diff_captures.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>

#include <fmt/format.h>

#include "cmd/console.hpp"
#include "converters/formats.hpp"
#include "libtrace/gate/baseline.hpp"
#include "libtrace/gate/measurer.hpp"
#include "libtrace/model/importer.hpp"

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
    if (!run.spans.empty() || (has_series && cuts.threads.empty())) return;
  }
  throw trace::Error(name +
                     ": the cuts leave nothing to compare; check --match, --thread, --frames, --start and --end");
}

}  // namespace

std::vector<std::string> FilesOf(const std::string& path) {
  std::error_code error;
  if (path == "-" || !std::filesystem::is_directory(path, error)) return {path};
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(path, error)) {
    // A recording that replaces another leaves it as NAME.old.
    const std::string name = entry.path().filename();
    if (!name.starts_with('.') && !name.ends_with(".old") && !entry.is_directory()) files.push_back(entry.path());
  }
  if (error) throw trace::SystemError("cannot read " + path, error.value());
  if (files.empty()) throw trace::Error(fmt::format("{}: the folder holds no traces", path));
  std::sort(files.begin(), files.end(), [](const std::string& first, const std::string& second) {
    return strverscmp(first.c_str(), second.c_str()) < 0;
  });
  return files;
}

trace::Capture MeasureFile(const std::string& path, const Reading& reading, bool with_warnings) {
  const auto file = reading.Open(path, false);
  trace::Cuts cuts = reading.options().cuts;
  const bool has_cuts = cuts.Any();
  trace::Measurer measurer(file->trace());
  try {
    file->PumpInto({&measurer});
  } catch (const trace::Error&) {
    // The cuts are for the other side: a baseline has no frames for them to find.
    if (!has_cuts || !trace::IsBaseline(file->trace())) throw;
  }
  cuts.frame_span.clear();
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

int ConvertToBaseline(const std::string& path, const Reading& reading, const Writing& writing) {
  if (writing.Format().name != kNativeFormat)
    throw UsageError(fmt::format("a baseline is written as sgpt, not {}", writing.Format().name));
  const std::vector<std::string> files = FilesOf(path);
  const auto output = writing.Open(trace::Output::Mode::kWholeOrNothing, files);
  trace::Capture capture;
  for (const std::string& file : files) {
    for (trace::RunMetrics& run : MeasureFile(file, reading, true)) capture.push_back(std::move(run));
  }
  trace::Trace trace;
  trace::WriteBaseline(capture, trace, *writing.Format().open_writer(*output, trace, {}));
  ClearProgress();
  output->Commit();
  return kDone;
}

SavedCapture::SavedCapture(const std::string& path)
    : output_(path), writer_(trace::WritableFormat(kNativeFormat).open_writer(output_, trace_, {})) {}

void SavedCapture::Append(const std::string& recording, const trace::Pairing& pairing) {
  trace::TraceFile file(recording, {});
  const auto run = static_cast<std::uint32_t>(trace_.runs.size());
  trace_.EnsureRun(run);
  trace::Importer importer(file.trace(), trace_);
  importer.SetRun(run);
  writer_->BeginRun(run);
  for (trace::Batch batch; file.Next(batch);) {
    for (trace::Event& event : batch.events) importer.Import(event);
    batch.run = run;
    writer_->Write(batch);
  }
  trace_.runs[run] = file.trace().EnsureRun(0);
  trace_.runs[run].pairing = pairing;
  writer_->EndRun(run);
}

void SavedCapture::Commit() {
  writer_->Finish();
  output_.Commit();
}

}  // namespace ludus::cmd
