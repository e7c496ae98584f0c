#pragma once

#include <memory>
#include <optional>

#include "libtrace/model/stream.hpp"
#include "libtrace/order/frame_clock.hpp"

namespace ludus::trace {

// Gives each run of a source paired and in order, which is what every analysis and writer works on. A run that already
// is passes straight through. Any other is read to its end first, since its outermost span may be its last event.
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
