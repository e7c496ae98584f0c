#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <string_view>

#include "cmd/command.hpp"

namespace {

// A closed pipe or a file size limit must come back as an error from write, so that we can tidy up. A handler does
// that, and unlike ignoring the signal it is not inherited by programs that we start.
void SurviveFailedWrites() {
  for (const int number : {SIGPIPE, SIGXFSZ}) {
    if (std::signal(number, [](int) {}) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

// If a standard stream was closed, the first file that we open would take its place and get our messages.
void OccupyClosedStreams() {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY | O_CLOEXEC);
  }
}

using namespace ludus::cmd;

constexpr std::array<std::pair<std::string_view, Command (*)()>, 11> kCommands{{{"record", RecordCommand},
                                                                                {"summarize", SummarizeCommand},
                                                                                {"stats", StatsCommand},
                                                                                {"convert", ConvertCommand},
                                                                                {"merge", MergeCommand},
                                                                                {"validate", ValidateCommand},
                                                                                {"diff", DiffCommand},
                                                                                {"trend", TrendCommand},
                                                                                {"bisect", BisectCommand},
                                                                                {"list", ListCommand},
                                                                                {"completions", CompletionsCommand}}};

// The one that is named, or else all: making them all takes longer than reading a small trace.
std::vector<Command> CommandsFor(std::string_view word) {
  const bool is_name =
      std::any_of(kCommands.begin(), kCommands.end(), [&](const auto& row) { return row.first == word; });
  std::vector<Command> commands;
  for (const auto& [name, make] : kCommands) {
    if (!is_name || name == word) commands.push_back(make());
  }
  return commands;
}

}  // namespace

std::vector<ludus::cmd::Command> ludus::cmd::AllCommands() { return CommandsFor(""); }

int main(int argc, char** argv) {
  SurviveFailedWrites();
  OccupyClosedStreams();
  return Dispatch(CommandsFor(argc > 1 ? argv[1] : ""), {argv + 1, argv + argc});
}
