#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libtrace/model/stream.hpp"

// Measures as JSON. Viewers look for them among an event's arguments, and so do programs that use the library; version
// 1 of .sgpt stored them there. An event in that form is flagged kMeasuresInText:
//
//   a span        "cpu_ns":1200,"counts":{"instructions":5000,"allocations":2}
//   a GPU pass    "work":{"draw_count":3},"frame":7
//   a GPU frame   "gpu_frame":7,"graph":"00c0ffee00c0ffee"
//
// A sample's first weight is the field "weight", as in Chrome's format. Unless that is its only one, and of the type
// kCpuSamples, all are in the field "ludus_weights":[{"type":"allocated","unit":"bytes","weight":64}].
//
// To *spell* measures is to write them in this form, and to *lift* them is to read them from it.

namespace ludus::trace {

inline constexpr std::string_view kWorkArgument = "work";
inline constexpr std::string_view kGraphArgument = "graph";
inline constexpr std::string_view kGpuFrameArgument = "gpu_frame";

// Takes the measures off each event and spells them, except those that its text already spells. With `keep_typed` the
// events have them in both forms.
void SpellMeasures(Batch& batch, const Trace& trace, bool keep_typed = false);
// For a writer: the batch itself if it has no measures, else a copy in `room` with them spelt.
const Batch& WithMeasuresSpelt(const Batch& batch, const Trace& trace, Batch& room);

// Gives typed measures to the events that only spell theirs. With `trim`, the spelling is removed wherever
// SpellMeasures would put back exactly the same text.
void LiftMeasures(Batch& batch, Trace& trace, bool trim);
// The same for one list of arguments: appends its measures, and returns what must be kept of it.
std::string LiftArguments(std::string_view arguments, MeasureTypes& types, std::vector<Measure>& measures);

// LiftMeasures as a stage.
class MeasureLifter final : public Source {
 public:
  MeasureLifter(Source& source, Trace& trace, bool trim) : source_(source), trace_(trace), trim_(trim) {}

  bool Next(Batch& batch) override {
    if (!source_.Next(batch)) return false;
    LiftMeasures(batch, trace_, trim_);
    return true;
  }

 private:
  Source& source_;
  Trace& trace_;
  bool trim_;
};

}  // namespace ludus::trace
