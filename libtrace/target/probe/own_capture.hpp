#pragma once

#include "libtrace/target/shared/probe_entry.hpp"

// The export library's side of a program's own capture. Entry says what each does.

namespace ludus::probe {

StartOutcome StartStream(const OwnCaptureRequest& request);
void HaltOwnCapture(std::uint32_t number);
void EndStream();
OwnCaptureView ViewOwnCapture();
void DiscardExportedCapture();

}  // namespace ludus::probe
