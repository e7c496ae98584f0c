#include "cmd/interruption.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "cmd/console.hpp"
#include "libtrace/base/escape.hpp"
#include "libtrace/io/descriptor.hpp"
#include "libtrace/io/output_path.hpp"

namespace ludus::cmd {
namespace {

// Made beforehand, since a signal handler may not allocate.
struct PendingOutput {
  std::string path;
  std::string part_path;
  ino_t inode = 0;
  std::string message;
};
const PendingOutput* volatile pending_output = nullptr;
volatile std::sig_atomic_t interrupted = 0;

ino_t InodeOf(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

void EndBySignal(int number) {
  const PendingOutput& output = *pending_output;
  unlink(output.part_path.c_str());
  ClearProgress();
  if (InodeOf(output.path) == output.inode) trace::WriteFully(STDERR_FILENO, output.message);
  // A shell leaves its loop only if the signal itself ended us.
  std::signal(number, SIG_DFL);
  raise(number);
}

void HandleInterruption(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, handler) == SIG_IGN) std::signal(number, SIG_IGN);  // As under nohup.
  }
}

}  // namespace

void ExplainInterruption(const std::string& output_path) {
  if (pending_output != nullptr) return;
  struct stat status {};
  const bool is_stream = output_path == "-" || output_path == "/dev/stdout" ||
                         (stat(output_path.c_str(), &status) == 0 && !S_ISREG(status.st_mode));
  const std::string path = trace::ResolvedPath(output_path);
  const std::string fate = is_stream ? "the output is not complete" : output_path + " was not written";
  // It is never freed: a signal may come while the program exits.
  pending_output = new PendingOutput{path, trace::PartPathFor(path), InodeOf(path),
                                     "ludus-prof: interrupted; " + trace::ForTerminal(fate) + '\n'};
  HandleInterruption(EndBySignal);
}

std::function<bool()> CatchInterruption() {
  HandleInterruption([](int) { interrupted = 1; });
  return [] { return interrupted != 0; };
}

}  // namespace ludus::cmd
