#pragma once

#include "libtrace/model/gpu.hpp"
#include "libtrace/model/stream.hpp"

namespace ludus::trace {

// Drops what is said of GPU work above a level of detail.
class LevelCut final : public Source {
 public:
  LevelCut(Source& source, Trace& trace, GpuLevel level) : source_(source), trace_(trace), level_(level) {}

  bool Next(Batch& batch) override;

 private:
  Source& source_;
  Trace& trace_;
  GpuLevel level_;
  std::size_t first_unfinished_run_ = 0;
  bool saw_gpu_work_ = false;
};

}  // namespace ludus::trace
