#pragma once

#include <map>
#include <string>

#include "libtrace/model/run.hpp"

// Stores the fields of a Run that are listed below. File formats have no place for them, so each is kept as a top-level
// JSON member, beside the members that the trace's producer wrote.
//
//   member                              field
//   ludusSites                          sites
//   metadata["ludus-memory-gauges"]     memory_coverage
//   ludusGpuTiming                      gpu_timing
//   ludusInputs                         inputs
//   ludusProfCollectedDefects           collected_defects
//   ludusProfPairing                    pairing
//   ludusProfMetrics                    baseline
//
// The first four are documented, and other producers write more in them than the fields hold. So they also stay in
// Run::metadata, and are written back as they came unless the field has changed.

namespace ludus::trace {

using RunMembers = std::map<std::string, std::string>;

RunMembers EncodeMembers(const Run& run);
// Fills the fields from Run::metadata, where a reader has just put all the members that it found. Throws PastLimit.
void DecodeMembers(Run& run);
// The same, for members that a format keeps in one object.
void DecodeMembers(JsonView object, Run& run);

}  // namespace ludus::trace
