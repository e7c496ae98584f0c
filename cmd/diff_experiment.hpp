#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cmd/shared_options.hpp"
#include "libtrace/gate/comparison.hpp"

namespace ludus::cmd {

struct ExperimentOptions {
  std::array<std::string, 2> commands;  // The base's and the head's.
  std::vector<std::string> prepare;
  std::vector<std::string> for_record;
  // What those say of when the recorder ends a run.
  std::optional<std::int64_t> duration_ns;
  std::optional<std::uint64_t> frame_limit;
  std::vector<std::uint32_t> looks{10, 20, 30};  // After how many pairs.
  std::uint32_t warmup = 1;
  std::optional<std::int64_t> max_time_ns;
  std::optional<std::uint64_t> seed;
  std::string save;
  bool duet = false;
  bool shell = false;
};

// Records pairs of runs until a look gives a verdict. Each run has a recorder process of its own, which keeps our
// memory out of the program's peak and lets two run at once. Throws Error if one fails.
trace::Comparison RunExperiment(const ExperimentOptions& options, const Reading& reading, const trace::Rules& rules);

}  // namespace ludus::cmd
