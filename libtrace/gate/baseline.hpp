#pragma once

#include "libtrace/gate/run_metrics.hpp"
#include "libtrace/model/stream.hpp"

// A baseline is a trace with no events, whose runs hold their metrics.

namespace ludus::trace {

bool IsBaseline(const Trace& trace);

// Gives the runs to `trace`, and passes them to a writer of that trace.
void WriteBaseline(const Capture& capture, Trace& trace, Sink& writer);

// Completes the metrics of a run's events with what the run itself holds: its description, the defects of the traces
// that it collected, and in a baseline all of its figures. Throws Error if those could not be read.
void AddWhatRunHolds(const Run& run, RunMetrics& metrics);

}  // namespace ludus::trace
