#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cmd/shared_options.hpp"
#include "libtrace/gate/run_metrics.hpp"

// Captures on their way into and out of a comparison.

namespace ludus::cmd {

// The path itself, or the files of a folder in name order.
std::vector<std::string> FilesOf(const std::string& path);

trace::Capture MeasureFile(const std::string& path, const Reading& reading, bool with_warnings);

int ConvertToBaseline(const std::string& path, const Reading& reading, const Writing& writing);

// Gathers recordings of one run each into one capture, which appears only if it is committed.
class SavedCapture {
 public:
  explicit SavedCapture(const std::string& path);

  void Append(const std::string& recording, const trace::Pairing& pairing);
  void Commit();

 private:
  trace::Trace trace_;
  trace::Output output_;
  std::unique_ptr<trace::Sink> writer_;
};

}  // namespace ludus::cmd
