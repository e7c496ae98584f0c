#include "libtrace/record/recorder.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "libtrace/model/utf8.hpp"
#include "libtrace/record/child.hpp"
#include "libtrace/record/counter_meter.hpp"
#include "libtrace/record/memory_meter.hpp"
#include "libtrace/record/proc.hpp"

namespace ludus::trace {
namespace {

constexpr std::int64_t kFlushEveryNs = 200'000'000;
constexpr int kSignalStatusBase = 128;

std::int64_t After(std::int64_t time, std::int64_t delay) { return time + std::min(delay, INT64_MAX - time); }

}  // namespace

struct Recorder::Shared {
  std::vector<PerfEvent> events;
  std::map<std::string, std::string> machine = DescribeMachine();
  std::string clock = MonotonicClockName();
  SignalWatch signals;
  int interrupted_by = 0;
};

// One execution of the program.
class Recorder::Session {
 public:
  Session(Trace& trace, const RecordOptions& options, Shared& shared)
      : options_(options),
        shared_(shared),
        index_(static_cast<std::uint32_t>(trace.runs.size())),
        run_(trace.EnsureRun(index_)),
        child_(options.command, options.output_to_stderr, shared.signals) {
    run_.command = options.command;
    run_.label = options.label;
    run_.note = options.note;
    run_.machine = shared.machine;
    run_.clock = shared.clock;
    const Subject subject{trace, run_, trace.Process(index_, std::to_string(child_.pid())), child_.pid()};
    const std::string& program = options.command[0];
    trace.Info(subject.process).name = trace.strings.Intern(ToValidUtf8(program.substr(program.rfind('/') + 1)));
    meters_.push_back(MakeCounterMeter(subject, shared.events));
    meters_.push_back(MakeMemoryMeter(subject, options.pss));

    run_.started_unix_ns = ClockNs(CLOCK_REALTIME);
    run_.base_ns = ClockNs();
    run_.clock_to_unix_ns = *run_.started_unix_ns - run_.base_ns;
    child_.Release();
    // The first snapshot comes early, so that a short program has one, but not before the loader has mapped it.
    next_sample_ = run_.base_ns + std::min<std::int64_t>(options.interval_ns, 1'000'000);
    stop_at_ = After(run_.base_ns, options.duration_ns.value_or(INT64_MAX));
  }

  // Measures until the time comes to flush. False once the program has ended.
  bool Measure(std::int64_t flush_at, Batch& batch) {
    batch.run = index_;
    for (;;) {
      const std::optional<SignalWatch::Received> signal =
          shared_.signals.WaitUntil(std::min({next_sample_, flush_at, stop_at_}));
      const std::int64_t now = ClockNs();
      if (signal) {
        shared_.interrupted_by = signal->number;
        if (!signal->whole_group) child_.Signal(signal->number);
      }
      if (child_.Reap(run_)) {
        run_.wall_ns = now - run_.base_ns;
        for (const auto& meter : meters_) meter->Finish(now - run_.base_ns, batch);
        return false;
      }
      if (now >= stop_at_) {
        child_.Signal(std::exchange(stop_signal_, SIGKILL));
        stop_at_ = now + Child::kGraceNs;
      }
      if (now >= next_sample_) {
        for (const auto& meter : meters_) meter->Sample(now - run_.base_ns, batch);
        // Samples that were missed are not made up for.
        next_sample_ = After(now - (now - run_.base_ns) % options_.interval_ns, options_.interval_ns);
      }
      if (now >= flush_at) return true;
    }
  }

  [[nodiscard]] int ExitStatus() const {
    return static_cast<int>(run_.signal ? kSignalStatusBase + *run_.signal : run_.exit_code.value_or(0));
  }

 private:
  const RecordOptions& options_;
  Shared& shared_;
  std::uint32_t index_;
  Run& run_;
  Child child_;
  std::vector<std::unique_ptr<Meter>> meters_;
  std::int64_t next_sample_ = 0;
  std::int64_t stop_at_ = 0;
  int stop_signal_ = SIGTERM;
};

Recorder::Recorder(Trace& trace, RecordOptions options)
    : trace_(trace), options_(std::move(options)), shared_(std::make_unique<Shared>()) {
  CheckRunnable(options_.command.at(0));
  for (const std::string& name : options_.events.empty() ? DefaultEventNames() : options_.events) {
    const auto is_same = [&](const PerfEvent& event) { return event.name == name; };
    if (std::any_of(shared_->events.begin(), shared_->events.end(), is_same)) continue;
    const PerfEvent& event = shared_->events.emplace_back(ResolveEvent(name));
    if (!options_.require_events) continue;
    const OpenedEvent trial = OpenEvent(event, 0, true);
    if (trial.descriptors.empty()) throw Error(fmt::format("cannot count {}: {}", name, trial.reason));
  }
}

Recorder::~Recorder() = default;

bool Recorder::Next(Batch& batch) {
  for (; options_.warmup > 0 && shared_->interrupted_by == 0; --options_.warmup) {
    Trace discarded;
    for (Session warmup(discarded, options_, *shared_); warmup.Measure(ClockNs() + kFlushEveryNs, batch);)
      batch.Clear();
  }
  batch.Clear();
  batch.ordered = false;
  std::int64_t flush_at = ClockNs() + kFlushEveryNs;
  if (!session_) {
    if (trace_.runs.size() == options_.repeat) return false;
    if (shared_->interrupted_by != 0) {
      if (exit_status_ == 0) exit_status_ = kSignalStatusBase + shared_->interrupted_by;
      return false;
    }
    session_ = std::make_unique<Session>(trace_, options_, *shared_);
    flush_at = 0;  // So that the capture says what it is of from the start.
  }
  if (!session_->Measure(flush_at, batch)) {
    if (exit_status_ == 0) exit_status_ = session_->ExitStatus();
    session_.reset();
  }
  for (Event& event : batch.events) event.position = position_++;
  return true;
}

}  // namespace ludus::trace
