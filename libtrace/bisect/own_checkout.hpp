#pragma once

#include <string>

#include "libtrace/experiment/job.hpp"
#include "libtrace/experiment/program.hpp"

// A command that reaches into the user's own checkout finds the same files there, whichever commit is under test.

namespace ludus::trace {

// Throws Error if the program is a binary under `top` that is named by its absolute path.
void RefuseOwnBinary(const Program& program, const std::string& top, const std::string& subfolder);

// Warns of each folder and program under `top` that the command names by its absolute path, or finds on PATH. That is
// the way to use a script that old commits lack, so it is no error. Plain files are taken for inputs.
void WarnOfOwnFiles(const Program& program, const std::string& top, const Warner& warn);

}  // namespace ludus::trace
