#include "libtrace/bisect/commands.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "libtrace/experiment/supervisor.hpp"

namespace ludus::trace {

CommandResult RunCommand(const Program& program, StandardOutput output, SignalWatch& signals) {
  CheckInterruption(signals);
  const Descriptor kept(memfd_create("output", MFD_CLOEXEC));
  if (!kept) throw SystemError("cannot start a process", errno);
  const auto work = [&](std::size_t, const Warner&) -> int {
    if (output == StandardOutput::kKept) dup2(kept.get(), STDOUT_FILENO);
    Become(program);
  };
  Job job(work, signals);
  RunTogether({{&job}}, {}, signals);
  CheckInterruption(signals);
  return {job.outcome(), job.output().LastLines(), ReadSmallFile(kept.get()).value_or("")};
}

void CheckInterruption(SignalWatch& signals) {
  // The signals that interrupt have lower numbers than SIGCHLD, so the kernel gives them first.
  if (signals.WaitUntil(0)) throw Interrupted();
}

}  // namespace ludus::trace
