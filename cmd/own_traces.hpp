#pragma once

#include "converters/trace_file.hpp"
#include "libtrace/record/collector.hpp"

namespace ludus::cmd {

// For RecordOptions::open_trace: reads what a program wrote, in any format.
inline trace::OpenedTrace OpenOwnTrace(const std::string& path) {
  auto file = std::make_unique<trace::TraceFile>(path, trace::TraceFileOptions{});
  const trace::Trace* const tables = &file->trace();
  return {std::move(file), tables};
}

}  // namespace ludus::cmd
