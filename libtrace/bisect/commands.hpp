#pragma once

#include <string>
#include <vector>

#include "libtrace/experiment/job.hpp"
#include "libtrace/experiment/program.hpp"

namespace ludus::trace {

struct CommandResult {
  JobOutcome outcome;
  std::vector<std::string> last_lines;  // Of all that it wrote, other than `output`.
  std::string output;

  [[nodiscard]] bool Succeeded() const { return outcome.status == 0; }
};

enum class StandardOutput { kKept, kOnlyItsEnd };

// Runs a program to its end with no input, and ends whatever it leaves running. Throws Interrupted.
CommandResult RunCommand(const Program& program, StandardOutput output, SignalWatch& signals);

// Throws Interrupted if a signal is waiting. Ctrl-C also ends our children, which must not pass for a failure of
// theirs.
void CheckInterruption(SignalWatch& signals);

}  // namespace ludus::trace
