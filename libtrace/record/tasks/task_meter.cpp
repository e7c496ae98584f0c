#include "libtrace/record/tasks/task_meter.hpp"

#include <algorithm>

#include "libtrace/base/escape.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/model/span_counts.hpp"
#include "libtrace/record/tasks/task_watcher.hpp"

namespace ludus::trace {
namespace {

// Above the number of any real thread, and of those that the probe's decoder makes up.
constexpr int kFirstProcessLane = 6'000'000;
constexpr std::size_t kLongestCommand = 16U << 10U;
constexpr const char* kUnlistedProcesses = "[processes that were not seen, or not to their end]";

class TaskMeter final : public Meter {
 public:
  TaskMeter(const Subject& subject, Child* child, bool with_waits, stacks::Sampler* sampler)
      : subject_(subject),
        trace_(subject.trace),
        launched_(child != nullptr),
        with_waits_(with_waits),
        watcher_(std::make_shared<TaskWatcher>(subject, !launched_, with_waits, sampler)) {
    if (child == nullptr) return;
    child->BeforeReaping([watcher = std::weak_ptr(watcher_)](int pid) {
      if (const std::shared_ptr<TaskWatcher> living = watcher.lock()) living->LookAt(pid);
    });
  }

  void Begin() override { watcher_->Start(); }
  void Sample(std::int64_t /*time*/, Batch& /*batch*/) override {}
  void Stop() override { watcher_->Stop(); }

  bool Drain(Batch& batch) override {
    TaskFindings findings = watcher_->Take();
    has_gaps_ |= findings.has_gaps;
    for (const ThreadName& thread : findings.names) {
      if (with_waits_) subject_.threads->Name(thread.pid, thread.tid, thread.name);
    }
    for (const StateInterval& interval : findings.intervals) AddState(interval, batch);
    for (ProcessRecord& process : findings.processes) {
      if (process.counts[ProcessCount::kPid] == subject_.pid && !first_) {
        first_ = std::move(process);
      } else {
        AddProcess(process, FreeLane(process), batch);
      }
    }
    return false;
  }

  void Finish(std::int64_t time, Batch& batch) override {
    if (has_gaps_) {
      subject_.run.unavailable.push_back(
          {"some of the waits", "threads switched faster than the recorder could follow, or it was held up"});
    }
    if (!first_) return;
    const bool had_others = first_->has_reaped || lane_ends_.size() > 1;
    if (launched_) CompleteFirst(*first_, had_others);
    AddProcess(*first_, 0, batch);
    if (had_others) AddRemainder(time, batch);
  }

 private:
  // From the run's start, and within the run.
  [[nodiscard]] Event Interval(std::int64_t begin, std::int64_t end) const {
    const Run& run = subject_.run;
    begin = std::clamp<std::int64_t>(begin - run.base_ns, 0, run.wall_ns.value_or(INT64_MAX));
    end = std::clamp(end - run.base_ns, begin, run.wall_ns.value_or(INT64_MAX));
    return {.time = begin, .value = end - begin, .kind = Kind::kSpan};
  }

  void AddState(const StateInterval& interval, Batch& batch) {
    Event span = Interval(interval.begin, interval.end);
    if (span.value == 0) return;
    span.id = static_cast<std::uint64_t>(interval.tid);
    span.thread = subject_.threads->Of(interval.pid, interval.tid);
    span.name =
        trace_.strings.Intern((interval.summed ? kSummedStateNames : kThreadStateNames).at(Index(interval.state)));
    span.category = trace_.strings.Intern(kThreadStatesCategory);
    span.track = trace_.InternTrack({.kind = TrackKind::kAsync,
                                     .parent = trace_.ProcessOf(span.thread),
                                     .group = span.category,
                                     .run = trace_.Key(span.thread).run});
    batch.Add(span);
  }

  // Processes that ran at the same time go on different lanes. The first lane is kept for the first process.
  std::size_t FreeLane(const ProcessRecord& process) {
    const auto lane = static_cast<std::size_t>(
        std::ranges::find_if(lane_ends_, [&](std::int64_t end) { return end < process.begin; }) - lane_ends_.begin());
    GrowTo(lane_ends_, lane) = std::max(process.begin, process.end);
    return lane;
  }

  void AddProcess(ProcessRecord& process, std::size_t lane, Batch& batch) {
    Event span = Interval(process.begin, process.end);
    if (process.counts[ProcessCount::kPid]) process.counts[ProcessCount::kWallTime] = span.value;
    span.track = trace_.Thread(subject_.process, std::to_string(kFirstProcessLane + lane));
    trace_.Info(span.track) = {.name = trace_.strings.Intern("processes"), .role = Role::kProcessLane};
    span.category = trace_.strings.Intern(kProcessCategory);
    const bool is_crowded = kNameLimit.IsNear(trace_.strings.size()) || kNameBytesLimit.IsNear(trace_.strings.bytes());
    std::string command = process.command.empty() ? kUnlistedProcesses
                          : is_crowded            ? "[too many commands]"
                                                  : ForShell(process.command);
    if (command.size() > kLongestCommand) command.replace(kLongestCommand, std::string::npos, "...");
    span.name = trace_.strings.Intern(ToValidUtf8(command));
    std::vector<Measure> measures;
    if (process.cpu_ns) measures.push_back({MeasureKind::kCpuTime, MeasureId::kCpuTime, *process.cpu_ns});
    for (std::size_t index = 0; index < kProcessCountNames.size(); ++index) {
      const std::string_view name = kProcessCountNames.at(index);
      if (const std::optional<std::int64_t> count = process.counts[static_cast<ProcessCount>(index)])
        measures.push_back(
            {MeasureKind::kCount, trace_.measures.Intern(MeasureKind::kCount, name, UnitOfSpanCount(name)), *count});
    }
    batch.Add(span, WithMeasures(measures, ""));
    // One that outlived the command is not in the run's total.
    if (launched_ && process.outlived_recording) return;
    listed_cpu_ns_ += process.cpu_ns.value_or(0);
    listed_user_ns_ += process.counts[ProcessCount::kUserTime].value_or(process.cpu_ns.value_or(0));
  }

  // The run's own figures are exact, but they include those of any other process.
  void CompleteFirst(ProcessRecord& process, bool had_others) const {
    const Run& run = subject_.run;
    process.end = INT64_MAX;
    process.outlived_recording = false;
    process.counts[ProcessCount::kParentPid].reset();
    process.counts[ProcessCount::kExitCode] = run.exit_code;
    process.counts[ProcessCount::kSignal] = run.signal;
    if (had_others || !run.user_ns || !run.system_ns) return;
    process.cpu_ns = *run.user_ns + *run.system_ns;
    process.counts[ProcessCount::kUserTime] = run.user_ns;
    process.counts[ProcessCount::kSystemTime] = run.system_ns;
    process.counts[ProcessCount::kPeakResident] = run.peak_rss_bytes;
  }

  void AddRemainder(std::int64_t time, Batch& batch) {
    const Run& run = subject_.run;
    const std::int64_t cpu_ns = run.user_ns.value_or(0) + run.system_ns.value_or(0) - listed_cpu_ns_;
    if (cpu_ns <= 0) return;
    ProcessRecord rest{{}, run.base_ns + time, run.base_ns + time, cpu_ns};
    const std::int64_t user_ns = std::clamp<std::int64_t>(run.user_ns.value_or(0) - listed_user_ns_, 0, cpu_ns);
    rest.counts[ProcessCount::kUserTime] = user_ns;
    rest.counts[ProcessCount::kSystemTime] = cpu_ns - user_ns;
    AddProcess(rest, 0, batch);
  }

  Subject subject_;
  Trace& trace_;
  bool launched_;
  bool with_waits_;
  std::shared_ptr<TaskWatcher> watcher_;
  std::optional<ProcessRecord> first_;
  std::vector<std::int64_t> lane_ends_{INT64_MAX};
  std::int64_t listed_cpu_ns_ = 0;
  std::int64_t listed_user_ns_ = 0;
  bool has_gaps_ = false;
};

}  // namespace

std::unique_ptr<Meter> MakeTaskMeter(const Subject& subject, Child* child, bool with_waits, stacks::Sampler* sampler) {
  return std::make_unique<TaskMeter>(subject, child, with_waits, sampler);
}

}  // namespace ludus::trace
