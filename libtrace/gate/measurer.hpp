#pragma once

#include <memory>
#include <set>

#include "libtrace/gate/run_metrics.hpp"
#include "libtrace/model/stream.hpp"

namespace ludus::trace {

class CallTimer;
class Fold;

// Folds each run of a trace in time order, and keeps what the gate needs of the result.
class Measurer final : public Sink {
 public:
  explicit Measurer(Trace& trace, Resources resources = {});
  ~Measurer() override;

  void BeginRun(std::uint32_t run) override;
  void Write(const Batch& batch) override;
  void EndRun(std::uint32_t run) override;

  // Once the trace has been read. The runs of a baseline give the metrics that they hold. Throws Error.
  [[nodiscard]] Capture Take(bool was_cut);

 private:
  [[nodiscard]] bool HasOnlyPresents(const RunMetrics& metrics) const;

  Trace& trace_;
  Resources resources_;
  std::unique_ptr<Fold> fold_;
  std::unique_ptr<CallTimer> call_timer_;
  Capture runs_;
  StringId present_category_;
  std::set<StringId> present_names_;
  std::uint64_t lost_samples_ = 0;
};

}  // namespace ludus::trace
