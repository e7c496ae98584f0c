#include "libtrace/record/recorder.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "libtrace/base/units.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/record/counters/counter_meter.hpp"
#include "libtrace/record/frames/frame_hooks.hpp"
#include "libtrace/record/heap/heap_meter.hpp"
#include "libtrace/record/probes/probe_meter.hpp"
#include "libtrace/record/process/attachment.hpp"
#include "libtrace/record/process/child.hpp"
#include "libtrace/record/process/exit_status.hpp"
#include "libtrace/record/process/memory_meter.hpp"
#include "libtrace/record/process/own_limits.hpp"
#include "libtrace/record/process/preloading.hpp"
#include "libtrace/record/process/proc.hpp"
#include "libtrace/record/process/supervisor.hpp"
#include "libtrace/record/process/wait_meter.hpp"
#include "libtrace/record/simulation.hpp"
#include "libtrace/record/stacks/stack_meter.hpp"
#include "libtrace/record/tasks/task_meter.hpp"

namespace ludus::trace {
namespace {

constexpr std::int64_t kFlushEveryNs = 200'000'000;
constexpr std::int64_t kFirstFlushAfterNs = 10'000'000;
constexpr std::int64_t kDrainEveryNs = 4'000'000;
constexpr std::int64_t kLookForProbesEveryNs = 10'000'000;
// A busy machine may delay the recorder by less than this, which the capture does not remark on.
constexpr std::int64_t kHeldUpNs = 250'000'000;
constexpr std::size_t kLargeBatchBytes = 1U << 20U;

std::int64_t After(std::int64_t time, std::int64_t delay) { return time + std::min(delay, INT64_MAX - time); }

}  // namespace

struct Recorder::Shared {
  std::string program;  // Its path.
  std::optional<PreloadedLibrary> shim;
  std::optional<FrameHooks> hooks;
  std::vector<PerfEvent> events;
  std::map<std::string, std::string> machine = DescribeMachine();
  std::string clock = MonotonicClockName();
  SignalWatch signals{true};  // Without a ring SIGUSR1 does nothing, which is better than ending the recording.
  std::optional<Launcher> launcher;
  std::shared_ptr<ThreadTracks> threads;
  int interrupted_by = 0;

  // NAME=VALUE, to put those two into the program.
  [[nodiscard]] std::vector<std::string> LoadingVariables() const {
    std::vector<std::string> paths;
    if (shim) paths.push_back(shim->Path());
    if (hooks) paths.push_back(hooks->library().Path());
    std::vector<std::string> variables = hooks ? hooks->Variables() : std::vector<std::string>();
    for (const std::string& variable : PreloadVariables(paths)) variables.push_back(variable);
    return variables;
  }
};

// One execution of the program, or one stretch of a process that was running already.
class Recorder::Session final : public Execution {
 public:
  Session(Trace& trace, Run& run, const RecordOptions& options, Shared& shared)
      : trace_(trace),
        options_(options),
        shared_(shared),
        index_(static_cast<std::uint32_t>(trace.runs.size() - 1)),
        run_(run),
        collector_(options.command, options.collect, options.open_trace) {
    ProbeOptions of_probes = options.probe;
    of_probes.follows_waits = options.waits;
    std::unique_ptr<ProbeMeter> probes = MakeProbeMeter(of_probes, options.label.empty() ? "record" : options.label);
    probes_ = probes.get();
    std::unique_ptr<HeapMeter> heap =
        shared.shim
            ? MakeHeapMeter(*shared.shim, {options.heap_stacks, options.heap_interval, options.stacks.no_inline})
            : nullptr;
    if (options.pid) {
      run_.command = attachment_.emplace(*options.pid).Command();
      run_.settings["attached"] = "yes";
    } else {
      run_.command = options.command;
      child_.emplace(collector_.command(), VariablesForChild(heap.get()), *shared.launcher);
    }
    run_.clock = shared.clock;
    const int pid = child_ ? child_->pid() : options.pid.value_or(0);
    Subject subject{trace, run_, trace.Process(index_, std::to_string(pid)), pid};
    if (child_) subject.orphans = [&child = *child_] { return child.Orphans(); };
    if (options.for_ring) subject.threads->StartRecycling();
    shared.threads = subject.threads;
    const std::string& program = run_.command[0];
    trace.Info(subject.process).name = trace.strings.Intern(ToValidUtf8(program.substr(program.rfind('/') + 1)));
    if (!options.probes_only) {
      meters_.push_back(MakeCounterMeter(subject, shared.events, !child_));
      meters_.push_back(MakeMemoryMeter(subject, options.pss));
    }
    meters_.push_back(std::move(probes));
    if (shared.hooks) meters_.push_back(shared.hooks->Watch(subject, *probes_, shared.program));
    if (options.process_wait && child_) meters_.push_back(MakeWaitMeter(subject, *child_));
    // Stacks come first to the memory that may be locked.
    std::unique_ptr<StackMeter> stacks = MakeStackMeter(subject, options.stacks, !child_);
    if (options.processes || options.waits) {
      meters_.push_back(MakeTaskMeter(subject, child_ ? &*child_ : nullptr, options.waits,
                                      stacks && options.blocked_stacks ? &stacks->sampler() : nullptr));
    }
    const bool drains_slowly = stacks != nullptr || options.heap_stacks;  // They read debug information as they go.
    if (stacks) meters_.push_back(std::move(stacks));
    supervisor_ = child_ ? std::make_unique<Supervisor>(shared.signals, *child_)
                         : std::make_unique<Supervisor>(shared.signals, attachment_.value());

    run_.started_unix_ns = ClockNs(CLOCK_REALTIME);
    run_.base_ns = ClockNs();
    run_.clock_to_unix_ns = *run_.started_unix_ns - run_.base_ns;
    probes_->Start(subject);
    if (heap) {
      heap->Start(subject, shared.program, probes_->Manifest());
      meters_.insert(meters_.begin(), std::move(heap));  // It must finish before the manifest is written.
    }
    if (options.probes_only && !probes_->HasProbes()) {
      if (!run_.unavailable.empty())
        throw Error(fmt::format("cannot record process {}: {}", pid, run_.unavailable.front().reason));
      throw Error(fmt::format("process {} has no probe; see ludus-probe(3), or use 'record --pid'", pid));
    }
    if (child_) child_->Release();
    for (const auto& meter : meters_) meter->Begin();
    if (drains_slowly) supervisor_->TakeThread();
    supervisor_->EndRunAt(After(run_.base_ns, options.duration_ns.value_or(INT64_MAX)));
    // The first snapshot comes early, so that a short program has one, but not before the loader has mapped it.
    next_sample_ = run_.base_ns + (child_ ? std::min<std::int64_t>(options.interval_ns, 1'000'000) : 0);
  }

  bool Fill(std::int64_t flush_at, Batch& batch) override {
    batch.run = index_;
    if (!run_.wall_ns && Measure(flush_at, batch)) {
      supervisor_->TakeThread();
      return true;
    }
    if (meters_.empty()) return collector_.Next(trace_, batch);
    if (Drain(batch)) return true;
    // A snapshot may have been taken in the moment before the program's end became known.
    const std::int64_t time = std::max(run_.wall_ns.value_or(0), last_sample_);
    for (const auto& meter : std::exchange(meters_, {})) meter->Finish(time, batch);
    return true;
  }

 private:
  // NAME=VALUE, for each library that goes into the program or that it may have linked.
  std::vector<std::string> VariablesForChild(HeapMeter* heap) {
    std::vector<std::string> variables = heap != nullptr ? heap->Variables() : std::vector<std::string>();
    for (const std::string& variable : shared_.LoadingVariables()) variables.push_back(variable);
    for (const std::string& variable : probes_->Invite()) variables.push_back(variable);
    return variables;
  }

  bool Drain(Batch& batch) {
    bool more = false;
    for (const auto& meter : meters_) more = meter->Drain(batch) || more;
    return more;
  }

  // False once the run is over.
  bool Measure(std::int64_t flush_at, Batch& batch) {
    for (;;) {
      if (const auto ending = supervisor_->WaitUntil(std::min({next_sample_, next_drain_, flush_at}))) {
        Conclude(*ending);
        return false;
      }
      const std::int64_t now = ClockNs();
      if (now >= next_sample_) {
        NoteDelay(now);
        last_sample_ = now - run_.base_ns;
        for (const auto& meter : meters_) meter->Sample(last_sample_, batch);
        // Samples that were missed are not made up for.
        next_sample_ = After(now - last_sample_ % options_.interval_ns, options_.interval_ns);
      }
      const bool more = Drain(batch);
      next_drain_ = more ? now : now + (probes_->HasProbes() ? kDrainEveryNs : kLookForProbesEveryNs);
      if (probes_->ReachedFrameLimit()) supervisor_->EndRunAt(now);
      if (now >= flush_at || batch.Bytes() >= kLargeBatchBytes) return true;
    }
  }

  void NoteDelay(std::int64_t now) {
    if (now - next_sample_ > kHeldUpNs) unsampled_ns_ += now - next_sample_;
  }

  void Conclude(const Supervisor::Ending& ending) {
    if (ending.interrupted_by != 0) shared_.interrupted_by = ending.interrupted_by;
    for (const auto figure : {&Run::exit_code, &Run::signal, &Run::user_ns, &Run::system_ns, &Run::peak_rss_bytes})
      run_.*figure = ending.outcome.*figure;
    probes_->NoteSurvivors(ending.survivors);
    for (const auto& meter : meters_) meter->Stop();
    // An attached process that goes on has been measured until now, however long ago that should have stopped.
    const std::int64_t end = ending.process_ended ? std::max(ending.time, run_.base_ns) : ClockNs();
    if (attachment_) attachment_->Update(run_);
    run_.wall_ns = end - run_.base_ns;
    NoteDelay(end);
    const auto lack = [&](const std::string& name, const std::string& why) { run_.unavailable.push_back({name, why}); };
    if (unsampled_ns_ > 0 && !options_.probes_only) {
      lack(fmt::format("snapshots of counters and memory for {}", FormatTime(static_cast<double>(unsampled_ns_))),
           "the recorder was held up, as by a slow reader of its output; totals still hold");
    }
    if (ending.process_ended && ending.late_ns > kHeldUpNs) {
      lack("the exact wall time", fmt::format("the recorder was not running when the program ended, and may have "
                                              "noticed about {} late",
                                              FormatTime(static_cast<double>(ending.late_ns))));
    }
    if (const std::size_t count = ending.survivors.size(); count > 0) {
      lack(fmt::format("the rest of the work of {} process{}", count, count == 1 ? "" : "es"),
           "the recording ended with the command, which left descendants running; make it wait for them");
    }
  }

  Trace& trace_;
  const RecordOptions& options_;
  Shared& shared_;
  std::uint32_t index_;
  Run& run_;
  Collector collector_;
  std::optional<Child> child_;
  std::optional<Attachment> attachment_;
  std::vector<std::unique_ptr<Meter>> meters_;
  ProbeMeter* probes_ = nullptr;
  std::int64_t next_sample_ = 0;
  std::int64_t next_drain_ = INT64_MAX;
  std::int64_t last_sample_ = 0;  // From the run's start.
  std::int64_t unsampled_ns_ = 0;
  std::unique_ptr<Supervisor> supervisor_;  // Last, so that its thread ends before what it watches is destroyed.
};

Recorder::Recorder(Trace& trace, RecordOptions options)
    : trace_(trace), options_(std::move(options)), shared_(std::make_unique<Shared>()) {
  RaiseOwnLimits();
  if (!options_.pid) {
    shared_->launcher.emplace(shared_->signals, options_.output_to_stderr, options_.repeat > 1 || options_.warmup > 0);
    shared_->program = CheckRunnable(options_.command.at(0));
  }
  if (options_.simulate) Valgrind::CheckInstalled();
  if (options_.heap) shared_->shim.emplace("libludus-heap.so", "account the heap");
  if (options_.probe.hook_frames) shared_->hooks.emplace(options_.warn);
  const auto resolve = [&](const std::string& name) {
    PerfEvent event = ResolveEvent(name);
    if (!options_.require_events) return event;
    const OpenedEvent trial = OpenEvent(event, 0, true);
    if (trial.descriptors.empty()) throw Error(fmt::format("cannot count {}: {}", name, trial.reason));
    return event;
  };
  for (const std::string& name : options_.probe.span_events) resolve(name);
  for (const std::string& name : options_.events.empty() ? DefaultEventNames() : options_.events) {
    const auto is_same = [&](const PerfEvent& event) { return event.name == name; };
    if (std::none_of(shared_->events.begin(), shared_->events.end(), is_same)) shared_->events.push_back(resolve(name));
  }
  if (options_.pid) session_ = Start(trace_);
}

Recorder::~Recorder() = default;

std::unique_ptr<Execution> Recorder::Start(Trace& trace) {
  Run& run = trace.EnsureRun(static_cast<std::uint32_t>(trace.runs.size()));
  run.label = options_.label;
  run.note = options_.note;
  run.tags = options_.tags;
  run.machine = shared_->machine;
  if (!options_.simulate) return std::make_unique<Session>(trace, run, options_, *shared_);
  return std::make_unique<Simulation>(trace, run, options_, shared_->launcher.value(), shared_->signals,
                                      shared_->interrupted_by);
}

bool Recorder::TakeUserSignal() const { return shared_->signals.TakeUserSignal(); }
ThreadTracks& Recorder::threads() const { return *shared_->threads; }

bool Recorder::Next(Batch& batch) {
  for (; options_.warmup > 0 && shared_->interrupted_by == 0; --options_.warmup) {
    Trace discarded;
    for (const auto warmup = Start(discarded); warmup->Fill(ClockNs() + kFlushEveryNs, batch);) batch.Clear();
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
    session_ = Start(trace_);
    flush_at = ClockNs() + kFirstFlushAfterNs;  // So that the capture soon says what it is of.
  }
  if (!session_->Fill(flush_at, batch)) {
    const Run& run = trace_.runs.back();
    if (exit_status_ == 0)
      exit_status_ = static_cast<int>(run.signal ? kSignalStatusBase + *run.signal : run.exit_code.value_or(0));
    session_.reset();
    if (trace_.runs.size() == options_.repeat) shared_->signals.DismissWitness();
  }
  for (Event& event : batch.events) event.position = position_++;
  return true;
}

}  // namespace ludus::trace
