#pragma once

#include <memory>
#include <optional>

#include "libtrace/model/stream.hpp"
#include "libtrace/order/frame_clock.hpp"

namespace ludus::trace {

// Pairs the begins and ends of a source into spans, and sorts each run by time. Every analysis and writer needs its
// events in that form. A run that already has it passes straight through. Any other run is read to its end first,
// because its outermost span may be the last event in the file.
//
// On the way, unmatched ends, unfinished spans and losses are added to the trace's defects, and frames get the numbers
// that they keep through any cut.
class Orderer final : public Source {
 public:
  Orderer(Source& source, Trace& trace, Resources resources, Order order = Order::kTime);
  ~Orderer() override;

  bool Next(Batch& batch) override;

 private:
  class RunSorter;

  bool Pull();
  // Reads on in the sorter's run. True if it stops to hand over events that need no order.
  bool ReadRun(Batch& unsorted);
  void Inspect(Batch& batch);

  Source& source_;
  Trace& trace_;
  Resources resources_;
  Order order_;
  Batch pending_;
  bool has_pending_ = false;
  bool source_ended_ = false;
  std::unique_ptr<RunSorter> sorter_;
  std::optional<FrameClock> clock_;
  std::uint32_t clock_run_ = 0;
};

}  // namespace ludus::trace
