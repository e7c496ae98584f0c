#pragma once

#include <functional>
#include <string>

namespace ludus::cmd {

// From now on a signal that ends us first says what became of this output, and removes any part of it. Commands that
// watch for signals themselves block them, and are not affected.
void ExplainInterruption(const std::string& output_path);

// From now on such a signal does not end us. The function that is returned tells whether one has come.
std::function<bool()> CatchInterruption();

}  // namespace ludus::cmd
