#pragma once

#include "libtrace/model/stream.hpp"

namespace ludus::trace {

// Divides a source that goes on indefinitely into stretches of time, so that each can be ordered by itself: as a
// source it ends at the end of a stretch. Spans that are open then can be handed back, and begin the next stretch.
class LiveWindows final : public Source {
 public:
  explicit LiveWindows(Source& live) : live_(live) {}

  // False if the source has ended.
  bool Open(std::int64_t length_ns);
  bool Next(Batch& batch) override;
  // Takes the unfinished spans of an ordered batch.
  void CarryOver(const Batch& ordered);

 private:
  Source& live_;
  std::int64_t opened_ns_ = 0;
  std::int64_t length_ns_ = 0;
  bool ended_ = false;
  Batch carried_;
};

}  // namespace ludus::trace
