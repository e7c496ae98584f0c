#include <cmath>

#include "converters/table/table_writer.hpp"
#include "libtrace/order/frame_boundaries.hpp"

namespace ludus::trace::table {
namespace {

class CounterWriter final : public TableWriter {
 public:
  explicit CounterWriter(const Destination& to)
      : TableWriter(to, {"process", "pid", "name", "unit", "behaviour", "frame", "time_ns", "value", "integer_value",
                         "estimated"}),
        frames_(to.trace) {}

  void BeginRun(std::uint32_t run) override { frames_.BeginRun(run); }
  void EndRun(std::uint32_t /*run*/) override { frames_.EndRun(); }
  void Finish() override { EndTable({Kind::kCounter}); }

 private:
  void AddRows(const Batch& batch) override {
    const Run& run = trace().runs[batch.run];
    for (const Event& event : batch.events) {
      if (FrameClock::BeginsFrame(event)) {
        frames_.Add(event);
        frames_.Settle(event.time);
      }
      if (event.kind != Kind::kCounter) continue;
      rows().Shared(series_[Index(event.track)], [&] {
        const TrackInfo& info = trace().Info(event.track);
        ProcessCells(event.track).Text(trace().TrackName(event.track));
        rows().Text(trace().strings[info.unit]).Text(ToString(info.behaviour));
      });
      rows().Integer(frames_.IndexOf(frames_.LatestOn(event.track))).Integer(run.Absolute(event.time));
      AddValue(event.Value());
      rows().Truth(event.Has(kEstimated));
      EndRow();
    }
  }

  // An engine that saw only whole numbers in its first file would round the fractions of the others, so `value`
  // never looks like an integer.
  void AddValue(Number value) {
    std::string text = value.ToString();
    if (!value.IsReal()) {
      rows().Raw(text + ".0").Raw(text);
    } else if (std::isfinite(value.Approximate())) {
      rows().Raw(text.append(text.find_first_of(".e") == std::string::npos ? ".0" : "")).Null();
    } else {
      rows().Null().Null();
    }
  }

  FrameBoundaries frames_;
  CellCache series_;
};

}  // namespace

std::unique_ptr<Sink> OpenCounters(const Destination& to) { return std::make_unique<CounterWriter>(to); }

}  // namespace ludus::trace::table
