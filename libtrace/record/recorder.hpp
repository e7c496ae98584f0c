#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libtrace/model/stream.hpp"
#include "libtrace/record/collector.hpp"
#include "libtrace/record/probes/probe_options.hpp"
#include "libtrace/record/process/execution.hpp"
#include "libtrace/record/process/thread_tracks.hpp"
#include "libtrace/record/stacks/stack_options.hpp"

namespace ludus::trace {

struct RecordOptions {
  std::vector<std::string> command;
  std::optional<int> pid;           // Attach to this process instead.
  std::vector<std::string> events;  // None: the default set.
  bool require_events = false;
  bool pss = false;
  bool process_wait = false;                   // Only of a command.
  bool heap = false;                           // Only of a command.
  bool heap_stacks = false;                    // Needs `heap`.
  std::optional<std::uint64_t> heap_interval;  // Bytes between samples. By default it grows with the bytes allocated.
  bool processes = false;
  bool waits = false;           // Implies `processes`.
  bool blocked_stacks = false;  // Needs `waits` and `stacks`.
  bool for_ring = false;        // See FlightRecorder.
  bool simulate = false;        // Count instructions under Valgrind, and measure nothing else. Needs `open_trace`.
  StackOptions stacks;
  std::int64_t interval_ns = 10'000'000;
  std::optional<std::int64_t> duration_ns;
  std::uint32_t repeat = 1;
  std::uint32_t warmup = 0;
  std::string label;
  std::string note;
  std::map<std::string, std::string> tags;
  std::function<void(const std::string&)> warn;  // For what cannot wait until the capture is read. May be empty.
  bool output_to_stderr = false;
  ProbeOptions probe;
  bool probes_only = false;  // No counters and no gauges; it is an error if the process has no probe.
  // With an opener, these files join each run, and so does what the program writes to "{trace}" in its command.
  std::vector<std::string> collect;
  TraceOpener open_trace;
};

// Runs a program, or attaches to one, and yields what it measures as events, one run after another.
//
// Each kind of measurement is a Meter, in a folder of its own: perf events, call stacks, probes, the heap and so on.
// The recorder collects the events of all meters, and yields a batch at least every 200 ms. So little is lost if it is
// killed.
class Recorder final : public Source {
 public:
  // Checks all that can be checked without running anything, and attaches. Throws Error, or CannotStart.
  Recorder(Trace& trace, RecordOptions options);
  ~Recorder() override;

  bool Next(Batch& batch) override;

  // As a shell would give it, for the first run that failed.
  [[nodiscard]] int exit_status() const { return exit_status_; }
  // These two are for a ring. The threads are those of the latest run.
  [[nodiscard]] bool TakeUserSignal() const;
  [[nodiscard]] ThreadTracks& threads() const;

 private:
  class Session;
  struct Shared;

  std::unique_ptr<Execution> Start(Trace& trace);

  Trace& trace_;
  RecordOptions options_;
  std::unique_ptr<Shared> shared_;
  std::unique_ptr<Execution> session_;
  std::uint64_t position_ = 0;
  int exit_status_ = 0;
};

}  // namespace ludus::trace
