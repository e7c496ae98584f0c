#include <fcntl.h>
#include <unistd.h>

#include <csignal>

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

}  // namespace

std::vector<ludus::cmd::Command> ludus::cmd::AllCommands() {
  return {RecordCommand(),   SummarizeCommand(), StatsCommand(), ConvertCommand(),    MergeCommand(),
          ValidateCommand(), DiffCommand(),      ListCommand(),  CompletionsCommand()};
}

int main(int argc, char** argv) {
  using namespace ludus::cmd;
  SurviveFailedWrites();
  OccupyClosedStreams();
  return Dispatch(AllCommands(), {argv + 1, argv + argc});
}
