#include "libtrace/transform/level_cut.hpp"

namespace ludus::trace {

bool LevelCut::Next(Batch& batch) {
  const bool more = source_.Next(batch);
  if (level_ == GpuLevel::kVerbose) return more;
  for (std::size_t run = first_unfinished_run_; level_ < GpuLevel::kStructure && run < trace_.runs.size(); ++run) {
    trace_.runs[run].graphs.clear();
  }
  if (!more && !saw_gpu_work_) trace_.notices.try_emplace("has no GPU work for --level to apply to");
  if (!more) return false;
  first_unfinished_run_ = batch.run;
  for (Event& event : batch.events) {
    if (!IsGpuPass(event, trace_) && !event.Has(kOfGpu)) continue;
    saw_gpu_work_ = true;
    batch.SetText(event, TextAtLevel(batch.TextOf(event), level_));
  }
  return true;
}

}  // namespace ludus::trace
