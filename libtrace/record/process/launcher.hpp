#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libtrace/io/descriptor.hpp"
#include "libtrace/record/process/signal_watch.hpp"

namespace ludus::trace {

// Makes child processes that wait to be told what to run.
//
// The kernel's peak for a process includes what it held before exec, so a child must not be a copy of a recorder that
// has grown. So the child for a single run is made at once. For several runs, a copy of the recorder is put aside while
// it is small, and the children come from that.
class Launcher {
 public:
  Launcher(const SignalWatch& signals, bool output_to_stderr, bool several_runs);
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  ~Launcher();

  struct Waiting {
    int pid;
    // A byte sent here lets it exec. It then sends the error number if that fails.
    Descriptor socket;
  };
  // `variables` are NAME=VALUE to add to its environment. Throws Error.
  [[nodiscard]] Waiting Launch(const std::vector<std::string>& command, const std::vector<std::string>& variables);

 private:
  [[noreturn]] void Serve(int requests) const;
  [[noreturn]] void BecomeProgram(int socket) const;
  [[nodiscard]] Waiting MakeChild() const;
  // -1 if there is no copy to ask, or it failed.
  [[nodiscard]] int AskCopy(int socket) const;

  const SignalWatch& signals_;
  bool output_to_stderr_;
  Descriptor copy_socket_;
  int copy_ = -1;
  std::optional<Waiting> ready_;
};

}  // namespace ludus::trace
