#include "libtrace/transform/level_cut.hpp"

namespace ludus::trace {

bool LevelCut::Next(Batch& batch) {
  const bool more = source_.Next(batch);
  if (level_ == GpuLevel::kVerbose) return more;
  for (std::size_t run = first_unfinished_run_; level_ < GpuLevel::kStructure && run < trace_.runs.size(); ++run) {
    trace_.runs[run].graphs.clear();
  }
  if (!more) return false;
  first_unfinished_run_ = batch.run;
  for (Event& event : batch.events) {
    if (event.text_size == 0 || (!IsGpuPass(event, trace_) && !GpuFrameNumber(event, batch).Exists())) continue;
    EventText text = EventText::Split(batch.TextOf(event));
    const std::string kept = ArgumentsAtLevel(text.args, level_);
    text.args = kept;
    batch.SetText(event, text.Join());
  }
  return true;
}

}  // namespace ludus::trace
