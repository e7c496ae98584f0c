#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "libtrace/json/view.hpp"
#include "libtrace/json/writer.hpp"

namespace ludus::trace {

// Something that was asked for and could not be measured.
struct Unavailable {
  std::string name;
  std::string reason;  // The cause, and the remedy where there is one.

  bool operator==(const Unavailable&) const = default;
};

// One execution of a program, with a timeline of its own. A trace from another tool is one run, mostly undescribed.
struct Run {
  // Event times count from here, on `clock`.
  std::int64_t base_ns = 0;
  // Runs with the same clock name, if not empty, can be laid side by side as they are.
  std::string clock;
  // Unix time minus the clock's reading, where that is known.
  std::optional<std::int64_t> clock_to_unix_ns;
  // The time of the first event, when a reader skips events and knows it.
  std::optional<std::int64_t> first_time;

  std::vector<std::string> command;
  std::string label;
  std::string note;
  std::optional<std::int64_t> started_unix_ns;
  // With neither exit_code nor signal, the recording ended before the program did.
  std::optional<std::int64_t> exit_code;
  std::optional<std::int64_t> signal;
  std::optional<std::int64_t> wall_ns;
  std::optional<std::int64_t> user_ns;
  std::optional<std::int64_t> system_ns;
  std::optional<std::int64_t> peak_rss_bytes;
  std::map<std::string, std::string> machine;
  // How it was measured: what must match for two runs to be comparable.
  std::map<std::string, std::string> settings;
  std::vector<Unavailable> unavailable;

  // The source's own top-level members, each as JSON text.
  std::map<std::string, std::string> metadata;

  // Frame graphs as JSON text, by a hash of it (gpu.hpp).
  std::map<std::string, std::string> graphs;
  std::size_t graph_bytes = 0;

  [[nodiscard]] bool WasRecorded() const { return !command.empty(); }
  [[nodiscard]] Int128 Absolute(std::int64_t time) const { return Int128{base_ns} + time; }
};

// The fields that reports show; what was not measured is null.
void WriteOutcome(JsonWriter& json, const Run& run);
// Those, the clock and `unavailable`: everything but `metadata` and `graphs`, for formats to store.
void WriteDescription(JsonWriter& json, const Run& run);
void ReadDescription(JsonView object, Run& run);

}  // namespace ludus::trace
