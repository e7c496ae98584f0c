#pragma once

#include <cstdint>

#include "libtrace/model/stream.hpp"
#include "libtrace/transform/cuts.hpp"

namespace ludus::trace {

// Divides a source that goes on indefinitely into stretches of time, and orders and cuts each by itself. Spans that are
// open at the end of one stretch begin the next.
class LiveStretches {
 public:
  LiveStretches(Source& live, Trace& trace, Cuts cuts, Resources resources)
      : live_(live), trace_(trace), cuts_(std::move(cuts)), resources_(resources) {}

  // Reads for this long, or to the end, and writes what came to the sink. False if the source had ended already.
  bool WriteNext(std::int64_t length_ns, Sink& sink);

 private:
  class Stretch;
  class OpenSpanKeeper;

  Source& live_;
  Trace& trace_;
  Cuts cuts_;
  Resources resources_;
  bool ended_ = false;
  Batch open_spans_;
};

}  // namespace ludus::trace
