#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "converters/format.hpp"
#include "libtrace/transform/cuts.hpp"

namespace ludus::trace {

struct Progress {
  std::uint64_t bytes_read = 0;
  std::optional<std::uint64_t> file_size;
  std::uint64_t events_delivered = 0;
};

struct TraceFileOptions {
  std::string format;  // Empty: by content.
  ReadOptions read;
  Cuts cuts;
  std::function<void(const Progress&)> on_progress;  // Called often.
  // Also give the spans that stand for a recording's processes and its threads' states.
  bool with_tasks = false;
};

// A trace in any format, as an ordered and cut source. Its errors start with the file's name.
class TraceFile final : public Source {
 public:
  // "-" is standard input.
  TraceFile(const std::string& path, TraceFileOptions options);
  ~TraceFile() override;

  bool Next(Batch& batch) override;
  // Pump, from this file or from a `stage` on top of it. A limit that a sink meets is the file's too, and names it.
  void PumpInto(std::initializer_list<Sink*> sinks, Source* stage = nullptr);

  Trace& trace() { return trace_; }
  [[nodiscard]] const Format& format() const { return *format_; }
  // As messages name the file.
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  class WatchedReader;

  template <class Step>
  auto NamingTheFile(Step step);
  void ReportProgress();

  std::string name_;
  TraceFileOptions options_;
  Trace trace_;
  const Format* format_ = nullptr;
  std::uint64_t events_delivered_ = 0;
  std::unique_ptr<Input> input_;
  std::unique_ptr<Source> reader_;
  std::unique_ptr<Source> orderer_;
  std::unique_ptr<Source> lifter_;
  std::unique_ptr<Source> cutter_;
};

}  // namespace ludus::trace
