#include "converters/trace_file.hpp"

#include "converters/formats.hpp"
#include "libtrace/base/error.hpp"
#include "libtrace/model/measure_arguments.hpp"
#include "libtrace/model/tasks.hpp"
#include "libtrace/order/orderer.hpp"

namespace ludus::trace {

// The orderer may read a whole file within one call, so progress is watched from underneath it.
class TraceFile::WatchedReader final : public Source {
 public:
  WatchedReader(TraceFile& file, std::unique_ptr<Source> reader) : file_(file), reader_(std::move(reader)) {}

  bool Next(Batch& batch) override {
    file_.ReportProgress();
    return reader_->Next(batch);
  }

 private:
  TraceFile& file_;
  std::unique_ptr<Source> reader_;
};

template <class Step>
auto TraceFile::NamingTheFile(Step step) {
  try {
    return step();
  } catch (const Unverified& error) {
    throw Unverified(name_ + ": " + error.what());
  } catch (const Error& error) {
    throw Error(name_ + ": " + error.what());
  }
}

TraceFile::TraceFile(const std::string& path, TraceFileOptions options)
    : name_(path == "-" ? "standard input" : path), options_(std::move(options)) {
  if (!options_.format.empty()) format_ = &ReadableFormat(options_.format);
  // Frames made from spans are numbered by counting, so none may be skipped.
  if (options_.cuts.frame_span.empty() && !options_.cuts.ByFrame()) options_.read.window = options_.cuts.window;
  if (options_.cuts.Any()) options_.read.order = Order::kTime;
  ReadOptions typed = options_.read;
  typed.measures = MeasureForm::kTyped;  // Cuts need them so.
  NamingTheFile([&] {
    input_ = std::make_unique<Input>(path);
    if (format_ == nullptr) format_ = &RecogniseFormat(*input_, path);
    reader_ = std::make_unique<WatchedReader>(*this, format_->open_reader(*input_, trace_, typed));
  });
  orderer_ = std::make_unique<Orderer>(*reader_, trace_, options_.read.resources, options_.read.order);
  const bool trim = options_.read.measures == MeasureForm::kTyped && options_.read.keep_text;
  lifter_ = std::make_unique<MeasureLifter>(*orderer_, trace_, trim);
  if (options_.cuts.Any()) cutter_ = std::make_unique<Cutter>(*lifter_, trace_, options_.cuts);
}

TraceFile::~TraceFile() = default;

bool TraceFile::Next(Batch& batch) {
  if (!NamingTheFile([&] { return (cutter_ ? cutter_ : lifter_)->Next(batch); })) return false;
  if (!options_.with_tasks) std::erase_if(batch.events, [&](const Event& event) { return IsAboutTask(event, trace_); });
  if (const MeasureForm form = options_.read.measures; form != MeasureForm::kTyped)
    SpellMeasures(batch, trace_, form == MeasureForm::kBoth);
  events_delivered_ += batch.events.size();
  ReportProgress();
  return true;
}

void TraceFile::PumpInto(std::initializer_list<Sink*> sinks, Source* stage) {
  try {
    Pump(stage != nullptr ? *stage : *this, trace_, sinks);
  } catch (const PastLimit& error) {
    throw Error(name_ + ": " + error.what());
  }
}

void TraceFile::ReportProgress() {
  if (options_.on_progress) options_.on_progress({input_->BytesFetched(), input_->file_size(), events_delivered_});
}

}  // namespace ludus::trace
