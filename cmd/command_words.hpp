#pragma once

#include <string>

#include "libtrace/experiment/program.hpp"

namespace ludus::cmd {

// Splits a command as a shell would, and expands nothing; or, `with_shell`, gives it to one. Throws UsageError.
trace::Program ParseProgram(const std::string& line, bool with_shell);

}  // namespace ludus::cmd
