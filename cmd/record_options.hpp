#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cmd/command.hpp"
#include "libtrace/record/recorder.hpp"

// The options that say how to record, which `record` and `diff --run` share.

namespace ludus::cmd {

struct RecordSettings {
  trace::RecordOptions options;
  std::optional<std::uint64_t> byte_budget;
  bool quiet = false;
  std::vector<std::string> given;  // The long names of the options.
};

std::vector<Option> RecordingOptions(RecordSettings& settings);

// Throws UsageError for an option that would have no effect.
void CheckRecordingOptions(const RecordSettings& settings);

// A TraceOpener for any format.
trace::OpenedTrace OpenAnyTrace(const std::string& path);

}  // namespace ludus::cmd
