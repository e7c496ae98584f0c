#pragma once

#include <functional>
#include <string>
#include <vector>

#include "libtrace/record/process/meter.hpp"

namespace ludus::trace {

// Has `open` put events, which later threads inherit, on each thread of the subject and its descendants. It may be
// called again, and must then close what it opened before. `what` names the measurement, should a thread be missed.
void OpenOnEveryThread(const Subject& subject, bool running, const std::string& what,
                       const std::function<void(const std::vector<int>& threads)>& open);

}  // namespace ludus::trace
