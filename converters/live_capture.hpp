#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "converters/format.hpp"

// Writing a live source to a file while it goes on: a recorded program, or an engine's stream.

namespace ludus::trace {

struct LiveTotals {
  std::uint64_t events = 0;
  std::uint64_t frames = 0;
  std::map<StringId, std::uint64_t> lost{};          // By the source.
  std::map<std::string, std::uint64_t> unwritten{};  // What the format cannot hold.
};

struct LiveCaptureOptions {
  const Format* format = nullptr;  // None if the source copies itself to the output.
  // Past this size there is one warning. Nothing stops, since a cut capture is worse than a large one.
  std::optional<std::uint64_t> byte_budget{};
  std::function<void(const std::string&)> warn{};
  std::function<void(const LiveTotals&)> on_progress{};  // After each batch, if it is set.
  Sink* observer = nullptr;                              // Gets what the writer gets.
};

// Returns when the source has ended and the output is committed.
LiveTotals CaptureLive(Source& live, Trace& trace, Output& output, const LiveCaptureOptions& options);

// What a recorder lost, and the notices of the traces that it collected. `name` is the capture's.
std::vector<std::string> RecordingWarnings(const LiveTotals& totals, const Trace& trace, const std::string& name);

}  // namespace ludus::trace
