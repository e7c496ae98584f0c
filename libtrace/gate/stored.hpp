#pragma once

#include <optional>

#include "libtrace/gate/run_metrics.hpp"
#include "libtrace/model/stream.hpp"

// What the gate keeps in a run's metadata. The Load functions throw Error on what they cannot make sense of.

namespace ludus::trace {

void StorePairing(const Pairing& pairing, Run& run);
std::optional<Pairing> LoadPairing(const Run& run);

// A baseline is a trace with no events, whose runs hold their metrics.
bool IsBaseline(const Trace& trace);
// Gives the runs to `trace`, and passes them to a writer of that trace.
void WriteBaseline(const Capture& capture, Trace& trace, Sink& writer);
// Does nothing for an ordinary run.
void LoadMetrics(const Run& run, RunMetrics& metrics);

}  // namespace ludus::trace
