#pragma once

#include <memory>
#include <string>

#include "libtrace/experiment/job.hpp"
#include "libtrace/gate/run_metrics.hpp"
#include "libtrace/io/output.hpp"
#include "libtrace/record/collector.hpp"

namespace ludus::trace {

// How an experiment writes and reads its captures. Formats are not known here, so whoever runs it supplies this.
struct CaptureFiles {
  // Writes a recorder's events to a file as they come. It is called in the recorder's process.
  std::function<void(Source& live, Trace&, const std::string& path, const Warner&)> record;
  // `with_cuts` applies whatever cuts the comparison is to have.
  std::function<Capture(const std::string& path, bool with_cuts)> measure;
  TraceOpener open;
  std::function<std::unique_ptr<Sink>(Output&, const Trace&)> open_writer;
};

// Gathers recordings of one run each into one capture, which appears only if it is committed.
class SavedCapture {
 public:
  SavedCapture(const std::string& path, const CaptureFiles& files);

  void Append(const std::string& recording, const Pairing& pairing);
  void Commit();

 private:
  const CaptureFiles& files_;
  Trace trace_;
  Output output_;
  std::unique_ptr<Sink> writer_;
};

}  // namespace ludus::trace
