#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "libtrace/report/document.hpp"

namespace ludus::trace {
struct Progress;
}

namespace ludus::cmd {

// To standard output; returns the exit status.
int Print(std::string_view text);

// To standard error. Say writes the text as it is; the other two make one safe line of it.
void Say(std::string_view text);
void Warn(std::string_view message);
void Complain(std::string_view message);

// Width and colour, if the stream is a terminal. COLUMNS sets the width for any stream.
trace::TerminalStyle StyleOf(int stream);

// Shows a line on a terminal's standard error, once work has taken half a second. Any other output removes it.
void ShowProgress(const std::function<std::string()>& describe);
// The same at once, before work that will give no other sign of life.
void ShowProgressNow(std::string_view line);
void ShowReading(const std::string& name, const trace::Progress& progress);
void ClearProgress();

}  // namespace ludus::cmd
