#pragma once

#include <memory>
#include <optional>

#include "libtrace/record/process/execution.hpp"
#include "libtrace/record/process/supervisor.hpp"
#include "libtrace/record/recorder.hpp"
#include "libtrace/record/valgrind.hpp"

namespace ludus::trace {

// One execution of a program under Valgrind, which counts its instructions. Nothing else is measured, since it would
// be a measure of Valgrind.
class Simulation final : public Execution {
 public:
  // `run` is the last of the trace. The signal that stops the recording is noted in `interrupted_by`.
  Simulation(Trace& trace, Run& run, const RecordOptions& options, Launcher& launcher, SignalWatch& signals,
             int& interrupted_by);

  // Throws Error if Valgrind could not run the program.
  bool Fill(std::int64_t flush_at, Batch& batch) override;

 private:
  void Conclude(const Supervisor::Ending& ending);
  void Lack(const std::string& reason);

  Trace& trace_;
  Run& run_;
  std::uint32_t index_;
  TraceOpener open_;
  int& interrupted_by_;
  Valgrind valgrind_;
  Collector ignored_traces_;  // Only gives the program somewhere to write.
  bool ended_ = false;
  OpenedTrace counts_;
  std::optional<Importer> importer_;
  Child child_;
  Supervisor supervisor_;
};

}  // namespace ludus::trace
