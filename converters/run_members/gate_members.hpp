#pragma once

#include <string>

#include "libtrace/model/baseline.hpp"
#include "libtrace/model/run.hpp"

// The stored form of what a run holds for the gate.

namespace ludus::trace {

std::string EncodePairing(const Pairing& pairing);
std::string EncodeBaseline(const Baseline& baseline);

// These throw Error on what is damaged or from a newer version.
Pairing DecodePairing(JsonView object);
Baseline DecodeBaseline(JsonView object);

}  // namespace ludus::trace
