#pragma once

#include "cmd/command.hpp"
#include "libtrace/record/stack_options.hpp"

namespace ludus::cmd {

void AddStackOptions(Command& record, trace::StackOptions& options);
// Throws UsageError for options that would have no effect.
void CheckStackOptions(const trace::StackOptions& options);

}  // namespace ludus::cmd
