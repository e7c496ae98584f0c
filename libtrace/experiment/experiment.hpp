#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "libtrace/base/error.hpp"
#include "libtrace/experiment/capture_files.hpp"
#include "libtrace/experiment/program.hpp"
#include "libtrace/gate/comparison.hpp"
#include "libtrace/record/recorder.hpp"

namespace ludus::trace {

struct ExperimentOptions {
  std::array<Program, 2> programs;      // The base and the head.
  std::vector<Program> prepare;         // Run before each of them, in its folder.
  RecordOptions recording;              // Without a command.
  std::optional<std::uint32_t> pairs;   // Exactly so many.
  bool self_check = false;              // No early stop, which would understate what a comparison can detect.
  std::optional<std::uint32_t> warmup;  // By default one pair, or none for a simulation.
  std::optional<std::int64_t> max_time_ns;
  std::optional<std::uint64_t> seed;
  std::string save;  // A folder for the runs.
  bool duet = false;
  std::optional<std::int64_t> longest_run_ns;  // A run that takes longer is ended, and has failed.
  // Decides in the gate's place whether to stop, after the first pair and at each look. It is told the gate's view.
  std::function<bool(const Comparison&, bool gate_is_settled)> is_settled;
};

// A run failed, or what prepares it did.
class RunFailed : public Error {
 public:
  RunFailed(std::size_t failed_side, const std::string& who, const std::string& what_it_did, const Program& program)
      : Error(who + " " + what_it_did + ": " + program.text), side(failed_side), how(what_it_did) {}

  std::size_t side;
  std::string how;  // As in "failed with exit status 1".
};

// What an experiment has to tell while it runs.
struct ExperimentListener {
  // Before each pair, with its number from 1, or 0 while warming up.
  std::function<void(std::uint32_t pair)> on_pair;
  Warner on_warning;
  // Before the failure is thrown, with the end of what the run wrote.
  std::function<void(const std::vector<std::string>& output, const JobOutcome&)> on_failure;
};

// The engine of `diff --run`: runs the base and the head in pairs, and compares them from time to time, until the
// verdict is clear or time is up. Each run gets a recorder process of its own, so that two can run at once.
//
// Those processes are forked, and inherit the caller's memory. So call this while no other thread is running and little
// memory is in use; see Job. Throws RunFailed or Error.
Comparison RunExperiment(const ExperimentOptions& options, const Rules& rules, const CaptureFiles& files,
                         const ExperimentListener& listener, SignalWatch& signals);

}  // namespace ludus::trace
