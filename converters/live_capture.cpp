#include "converters/live_capture.hpp"

#include <fmt/format.h>

#include "libtrace/base/units.hpp"
#include "libtrace/order/orderer.hpp"

namespace ludus::trace {
namespace {

class NoSink final : public Sink {
 public:
  void Write(const Batch& /*batch*/) override {}
};

// It sits beneath the orderer, which may read a whole run within one call.
class LiveMonitor final : public Source {
 public:
  LiveMonitor(Source& live, const Output& output, const LiveCaptureOptions& options)
      : live_(live), output_(output), options_(options), budget_(options.byte_budget.value_or(UINT64_MAX)) {}

  bool Next(Batch& batch) override {
    CheckBudget();
    if (!live_.Next(batch)) return false;
    totals_.events += batch.events.size();
    for (const Event& event : batch.events) {
      if (event.kind == Kind::kFrame) ++totals_.frames;
      if (event.kind == Kind::kLoss) totals_.lost[event.name] += static_cast<std::uint64_t>(event.value);
    }
    if (options_.on_progress) options_.on_progress(totals_);
    return true;
  }

  void CheckBudget() {
    if (output_.size() <= budget_) return;
    options_.warn(fmt::format("the capture has reached {}, past the --byte-budget of {}; recording goes on",
                              FormatSize(static_cast<double>(output_.size())),
                              FormatSize(static_cast<double>(budget_))));
    budget_ = UINT64_MAX;
  }

  LiveTotals& totals() { return totals_; }

 private:
  Source& live_;
  const Output& output_;
  const LiveCaptureOptions& options_;
  std::uint64_t budget_;
  LiveTotals totals_;
};

}  // namespace

LiveTotals CaptureLive(Source& live, Trace& trace, Output& output, const LiveCaptureOptions& options) {
  const Format* const format = options.format;
  const bool as_it_comes = format == nullptr || format->can_record;
  const std::unique_ptr<Sink> writer = format != nullptr
                                           ? format->open_writer(output, trace, {.resources = {}, .live = as_it_comes})
                                           : std::make_unique<NoSink>();
  LiveMonitor monitor(live, output, options);
  Orderer ordered(monitor, trace, {});
  NoSink nobody;
  Pump(as_it_comes ? static_cast<Source&>(monitor) : ordered, trace,
       {writer.get(), options.observer != nullptr ? options.observer : &nobody});
  output.Commit();
  monitor.CheckBudget();
  monitor.totals().unwritten = writer->losses();
  return monitor.totals();
}

std::vector<std::string> RecordingWarnings(const LiveTotals& totals, const Trace& trace, const std::string& name) {
  std::vector<std::string> warnings;
  warnings.reserve(totals.lost.size() + trace.notices.size());
  for (const auto& [what, count] : totals.lost)
    warnings.push_back(fmt::format("lost while recording: {} ({})", trace.strings[what], FormatCount(count)));
  for (const auto& [notice, count] : trace.notices) warnings.push_back(fmt::format("{}: {} ({})", name, notice, count));
  return warnings;
}

}  // namespace ludus::trace
