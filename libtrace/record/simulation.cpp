#include "libtrace/record/simulation.hpp"

#include <fmt/format.h>

namespace ludus::trace {

Simulation::Simulation(Trace& trace, Run& run, const RecordOptions& options, Launcher& launcher, SignalWatch& signals,
                       int& interrupted_by)
    : trace_(trace),
      run_(run),
      index_(static_cast<std::uint32_t>(trace.runs.size() - 1)),
      open_(options.open_trace),
      interrupted_by_(interrupted_by),
      ignored_traces_(options.command, {}, options.open_trace),
      child_(valgrind_.Command(ignored_traces_.command()), {}, launcher),
      supervisor_(signals, child_) {
  run.command = options.command;
  run.settings = {{"events", "instructions"}, {kSimulatedSetting, "valgrind"}};
  run.unavailable.push_back({"times, memory, spans and frames",
                             "the program ran on Valgrind's simulated processor, which only counts instructions"});
  run.started_unix_ns = ClockNs(CLOCK_REALTIME);
  child_.Release();
  supervisor_.TakeThread();
}

bool Simulation::Fill(std::int64_t flush_at, Batch& batch) {
  // Valgrind takes many times as long to start a program.
  constexpr std::int64_t kKeepDumpsEveryNs = 10'000'000;
  batch.run = index_;
  while (!ended_) {
    if (ClockNs() >= flush_at) return true;
    valgrind_.KeepDumps();
    if (const auto ending = supervisor_.WaitUntil(ClockNs() + kKeepDumpsEveryNs)) Conclude(*ending);
  }
  if (!importer_) return false;
  const bool more = counts_.source->Next(batch);
  if (!more) batch.Clear();
  for (Event& event : batch.events) importer_->Import(event, batch);
  batch.run = index_;
  batch.ordered = false;
  if (!more && !counts_.trace->defects.Empty())
    Lack("Valgrind's file is damaged, as by a full disk: " + counts_.trace->defects.List().front().Message());
  return more;
}

void Simulation::Conclude(const Supervisor::Ending& ending) {
  ended_ = true;
  if (ending.interrupted_by != 0) interrupted_by_ = ending.interrupted_by;
  run_.exit_code = ending.outcome.exit_code;
  run_.signal = ending.outcome.signal;
  run_.machine.merge(valgrind_.ReadLogs());
  const Valgrind::Counts counts = valgrind_.JoinCounts();
  if (counts.path.empty() && !run_.signal) {
    const std::string words = valgrind_.LastWords();
    throw Error(fmt::format("Valgrind could not run {}{}", run_.command[0], words.empty() ? "" : "; " + words));
  }
  if (counts.missing_processes > 0 || counts.path.empty()) {
    Lack(fmt::format("Valgrind writes them when a process ends, and {} had been killed or was still running",
                     counts.missing_processes > 1 ? fmt::format("each of {}", counts.missing_processes) : "one"));
  }
  if (counts.repeats_parent) {
    run_.unavailable.push_back(
        {"a forked process's own instructions",
         "its count repeats its parent's, since Valgrind did not find the function fork; keep the program's symbols"});
  }
  if (counts.path.empty()) return;
  counts_ = open_(counts.path);
  importer_.emplace(*counts_.trace, trace_).SetRun(index_);
}

void Simulation::Lack(const std::string& reason) {
  run_.unavailable.push_back({"some of the instruction counts", reason});
  run_.missing_traces.push_back(run_.unavailable.back());
}

}  // namespace ludus::trace
