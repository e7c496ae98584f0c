#pragma once

#include <unistd.h>

#include <cerrno>
#include <string_view>

#include "libtrace/record/probes/decoding/probe_reader.hpp"
#include "libtrace/target/shared/probe_entry.hpp"

namespace ludus::trace {

// Where to read a capture that this program makes of itself, with no recorder.
inline ProbeReader::Origin OwnOrigin(const probe::OwnCaptureView& own, std::string_view no_room) {
  return {.region = own.region,
          .buffer = own.buffer,
          .capture = own.number,
          .pid = getpid(),
          .name = program_invocation_short_name,
          .leads = true,
          .no_room = no_room};
}

}  // namespace ludus::trace
