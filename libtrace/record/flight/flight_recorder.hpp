#pragma once

#include <optional>

#include "libtrace/record/flight/windows.hpp"
#include "libtrace/record/recorder.hpp"

namespace ludus::trace {

// Yields only some windows of a recording, each as a run: around each slow frame, before each SIGUSR1, and the last.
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
