#pragma once

#include <string>

namespace ludus::cmd {

// From now on a signal that ends us first says what became of this output, and removes any part of it. Commands that
// watch for signals themselves block them, and are not affected.
void ExplainInterruption(const std::string& output_path);

}  // namespace ludus::cmd
