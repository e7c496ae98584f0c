#include "converters/table/table_writer.hpp"
#include "libtrace/order/frame_boundaries.hpp"

namespace ludus::trace::table {
namespace {

class FrameWriter final : public TableWriter {
 public:
  explicit FrameWriter(const Destination& to)
      : TableWriter(to, {"process", "pid", "frame", "begin_ns", "duration_ns"}),
        frames_(to.trace, [this](FrameBoundaries::Slot slot) { AddRow(frames_[slot]); }) {}

  void BeginRun(std::uint32_t run) override { frames_.BeginRun(run); }
  void EndRun(std::uint32_t /*run*/) override { frames_.EndRun(); }
  void Finish() override { EndTable({Kind::kFrame, Kind::kFrameMark}); }

 private:
  void AddRows(const Batch& batch) override {
    for (const Event& event : batch.events) {
      if (!FrameClock::BeginsFrame(event)) continue;
      frames_.Add(event);
      frames_.Settle(event.time);
    }
  }

  void AddRow(const FrameBounds& frame) {
    if (!frame.whole) return;
    rows().Shared(processes_[Index(frame.process)], [&] { ProcessCells(frame.process); }).Integer(frame.index);
    if (frame.duration) {
      rows().Integer(trace().runs[frame.run].Absolute(frame.begin)).Integer(*frame.duration);
    } else {
      rows().Null().Null();  // Its time only gives its order.
    }
    EndRow();
  }

  FrameBoundaries frames_;
  CellCache processes_;
};

}  // namespace

std::unique_ptr<Sink> OpenFrames(const Destination& to) { return std::make_unique<FrameWriter>(to); }

}  // namespace ludus::trace::table
