#pragma once

#include <memory>

#include "libtrace/gate/run_metrics.hpp"
#include "libtrace/model/stream.hpp"

namespace ludus::trace {

// Reduces each run of an ordered trace to its metrics, in one pass.
class Measurer final : public Sink {
 public:
  explicit Measurer(Trace& trace);
  ~Measurer() override;

  void BeginRun(std::uint32_t run) override;
  void Write(const Batch& batch) override;
  void EndRun(std::uint32_t run) override;

  // Once the trace has been read. The runs of a baseline give the metrics that they hold. Throws Error.
  [[nodiscard]] Capture Take(bool was_cut);

 private:
  class RunTotals;

  Trace& trace_;
  std::unique_ptr<RunTotals> current_;
  Capture runs_;
  std::uint64_t lost_samples_ = 0;
};

}  // namespace ludus::trace
