#pragma once

#include <optional>

#include "libtrace/record/flight/windows.hpp"
#include "libtrace/record/recorder.hpp"

namespace ludus::trace {

// Implements `record --ring`. It keeps a recording's latest events in memory, and yields them only at a trigger: a slow
// frame, SIGUSR1, or the end of the recording. Each such window of time becomes one run.
class FlightRecorder final : public Source {
 public:
  // The recorder makes one run in `live`, with RecordOptions::for_ring. The windows go into `kept`.
  FlightRecorder(Recorder& recorder, const Trace& live, Trace& kept, RingOptions options)
      : recorder_(recorder), live_(live), kept_(kept), options_(options) {}

  bool Next(Batch& batch) override;

 private:
  Recorder& recorder_;
  const Trace& live_;
  Trace& kept_;
  RingOptions options_;
  std::optional<Windows> windows_;
  Batch incoming_;
  bool ended_ = false;
};

}  // namespace ludus::trace
