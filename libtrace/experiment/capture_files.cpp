#include "libtrace/experiment/capture_files.hpp"

#include "libtrace/model/importer.hpp"

namespace ludus::trace {

SavedCapture::SavedCapture(const std::string& path, const CaptureFiles& files)
    : files_(files), output_(path), writer_(files.open_writer(output_, trace_)) {}

void SavedCapture::Append(const std::string& recording, const Pairing& pairing) {
  const OpenedTrace file = files_.open(recording);
  const auto run = static_cast<std::uint32_t>(trace_.runs.size());
  trace_.EnsureRun(run);
  Importer importer(*file.trace, trace_);
  importer.SetRun(run);
  writer_->BeginRun(run);
  for (Batch batch; file.source->Next(batch);) {
    for (Event& event : batch.events) importer.Import(event, batch);
    batch.run = run;
    writer_->Write(batch);
  }
  trace_.runs[run] = file.trace->runs.at(0);
  trace_.runs[run].pairing = pairing;
  writer_->EndRun(run);
}

void SavedCapture::Commit() {
  writer_->Finish();
  output_.Commit();
}

}  // namespace ludus::trace
