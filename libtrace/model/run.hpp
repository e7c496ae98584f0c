#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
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

// How the runs of two captures were made.
enum class Design : std::uint8_t { kUnpaired, kInterleaved, kDuet };

std::string_view ToString(Design design);

// A run's place in an experiment of `diff --run`.
struct Pairing {
  Design design = Design::kInterleaved;
  std::string experiment;  // The same on both sides.
  std::uint32_t pair = 0;
  std::uint32_t looks = 1;    // How often the result could be looked at, to stop early.
  std::uint32_t threads = 1;  // The most that the program was seen to have.
};

// Where in the source a span is opened.
struct SpanSite {
  std::string file;
  std::uint32_t line = 0;

  bool operator==(const SpanSite&) const = default;
};

// Which of a program's memory its domains account for.
struct MemoryCoverage {
  std::map<std::string, std::uint32_t> domain_ids;
  std::vector<Unavailable> excluded;

  bool operator==(const MemoryCoverage&) const = default;
};

// What an engine says of its own GPU timing.
struct GpuTiming {
  std::string account;  // All of it, as JSON, for reports to pass on.
  // What it could not time, by the engine's names, with counts above zero.
  std::vector<std::pair<std::string, std::int64_t>> untimed;
};

// Tags that have a meaning to ludus-prof.
inline constexpr const char* kCommitTag = "commit";
inline constexpr const char* kWindowTag = "window";  // What made the flight recorder keep this run.

// A run's setting if its counts come from a simulated processor. The value names the simulator.
inline constexpr const char* kSimulatedSetting = "simulated";

struct Baseline;
struct MergedInput;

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

  // Those of `unavailable` that are traces which the program was to write.
  std::vector<Unavailable> missing_traces{};
  // The codes of the defects in the traces that it did write.
  std::vector<std::string> collected_defects{};

  std::map<std::string, SpanSite> sites{};  // By the span's name.
  std::optional<MemoryCoverage> memory_coverage{};
  std::optional<GpuTiming> gpu_timing{};
  std::vector<MergedInput> inputs;  // Of a merge.

  std::optional<Pairing> pairing{};
  std::shared_ptr<const Baseline> baseline{};  // Stands in for the events of the run.
  bool gate_data_unreadable = false;           // The file has a pairing or a baseline that is damaged or too new.

  // The source's own top-level members, each as JSON text. They are only carried along: what ludus-prof needs of them
  // is in the fields above.
  std::map<std::string, std::string> metadata;

  // Frame graphs as JSON text, by a hash of it (gpu.hpp).
  std::map<std::string, std::string> graphs;
  std::size_t graph_bytes = 0;

  std::map<std::string, std::string> tags{};  // The user's.

  [[nodiscard]] bool WasRecorded() const { return !command.empty(); }
  [[nodiscard]] bool WasSimulated() const { return settings.contains(kSimulatedSetting); }
  [[nodiscard]] Int128 Absolute(std::int64_t time) const { return Int128{base_ns} + time; }
};

struct MergedInput {
  std::string origin;
  std::int64_t shift_ns = 0;  // What the merge added to its times.
  Run run{};
};

// What a run was merged from, through any merges of merges; nothing if it is no merge.
std::vector<MergedInput> InputsOf(const Run& run);
// The recorded programs that a run stands for: itself, those that were merged into it, or none.
std::vector<Run> RecordingsIn(const Run& run);

// Adds what `part` knows of its program to a run that has taken in its events. Where the two differ, `whole` stands.
void Absorb(const Run& part, Run& whole);

// A run as formats store it. What was not measured is null.
void WriteDescription(JsonWriter& json, const Run& run);
void ReadDescription(JsonView object, Run& run);

}  // namespace ludus::trace
