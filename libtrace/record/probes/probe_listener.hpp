#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libtrace/io/descriptor.hpp"
#include "libtrace/record/process/missed_processes.hpp"
#include "libtrace/target/shared/control.hpp"
#include "libtrace/target/shared/failure_board.hpp"

namespace ludus::trace {

inline constexpr const char* kRecorderHasNoDescriptor = "the recorder had too many files open; raise ulimit -Hn";

// Where the probes of a launched program and of its descendants hand in their regions, or say why they could not.
class ProbeListener {
 public:
  struct Arrival {
    int pid;
    probe::Word image;
    std::string name;
    Descriptor region;  // None if we have too many files open.
  };

  // Throws Error.
  explicit ProbeListener(const probe::Settings& settings);

  // NAME=VALUE, for the program's environment. `name` is that of the invitation's variable.
  [[nodiscard]] std::vector<std::string> Variables(const char* name) const;
  // Never waits. One at a time, since each takes a descriptor.
  std::optional<Arrival> NextArrival();
  // Refuses all who come from now on. Those who came before are still given out.
  void Close();
  // Adds the processes that said that they could not come.
  void ReportFailures(MissedProcesses& missed) const;

 private:
  struct BoardUnmapper {
    void operator()(probe::FailureBoard* board) const;
  };

  void MakeBoard();
  // False if the greeting has yet to come.
  bool Receive(const Descriptor& connection, std::optional<Arrival>& arrival) const;

  probe::Invitation invitation_{};
  Descriptor socket_;
  std::deque<Descriptor> silent_;
  bool closed_ = false;
  std::uint32_t unreachable_ = 0;  // How many had said so before the socket was closed.
  Descriptor board_file_;
  std::unique_ptr<probe::FailureBoard, BoardUnmapper> board_;  // Null if we may have no file of that size.
};

}  // namespace ludus::trace
