#include "libtrace/record/stacks/stack_meter.hpp"

#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/model/stack_names.hpp"
#include "libtrace/record/counters/followed_time.hpp"
#include "libtrace/record/process/proc.hpp"
#include "libtrace/record/stacks/sample_pipeline.hpp"
#include "libtrace/record/stacks/sampler.hpp"
#include "libtrace/record/stacks/stack_events.hpp"

namespace ludus::trace {
namespace {

class CpuStackMeter final : public StackMeter {
 public:
  CpuStackMeter(const Subject& subject, const StackOptions& options, bool running)
      : subject_(subject),
        period_ns_(1'000'000'000 / options.Frequency()),
        events_(subject, options, running),
        reader_(events_.attr()),
        pipeline_(subject, options.no_inline, events_.on_cycles() ? events_.attr().sample_period : 0) {
    const perf_event_attr& attr = events_.attr();
    subject.run.settings["stacks"] = options.unwinding == StackOptions::kDwarf ? "dwarf" : "fp";
    if (options.no_inline) subject.run.settings["stacks_inline"] = "no";
    subject.run.settings["stacks_event"] = events_.on_cycles() ? "cycles" : "cpu-clock";
    subject.run.settings[kStackFrequencySetting] = std::to_string(options.Frequency());
    if (attr.exclude_kernel != 0) {
      subject.run.unavailable.push_back({"stacks inside the kernel",
                                         "only user space may be sampled at this perf_event_paranoid; "
                                         "lower it to 1 or grant CAP_PERFMON"});
    }
    if (running) {
      for (const int pid : TreeOf(subject.pid)) reader_.processes().AddRunning(pid, ThreadsOf(pid));
    } else {
      reader_.processes()[subject.pid].started_unix_ns = ClockNs(CLOCK_REALTIME);
    }
    sampler_.emplace(events_.rings(), reader_);
  }

  void Sample(std::int64_t /*time*/, Batch& /*batch*/) override {}

  stacks::Sampler& sampler() override { return sampler_.value(); }

  bool Drain(Batch& batch) override {
    return pipeline_.Drain(
        stopped_, [&] { return TakeSamples(batch); }, batch);
  }

  void Stop() override {
    stopped_ = true;
    events_.Disable();
    sampler_->Stop();
  }

  // A ring that is full to the end never gets to tell of its losses.
  void Finish(std::int64_t time, Batch& batch) override {
    const StackEvents::Totals totals = events_.ReadTotals();
    AddLoss(kLostSamples, std::max(totals.lost, lost_) - lost_, time, batch);
    // Less than this can come of enabling and disabling the events one after another.
    if (totals.missed_ns > std::max(totals.run_ns / 20, 10 * period_ns_)) {
      AddLoss(kLostSamples, totals.missed_ns / period_ns_, time, batch);
      subject_.run.unavailable.push_back(
          {fmt::format("stack samples of {}% of the CPU time", 100 * totals.missed_ns / totals.run_ns),
           "other events had the hardware counters, or the program ran on a CPU that came online later; stop other "
           "profilers, and record again"});
    } else if (!sampled_ && totals.lost + lost_ == 0) {
      subject_.run.unavailable.push_back({"stack samples", WhyNoSamples(totals)});
    }
  }

 private:
  [[nodiscard]] const char* WhyNoSamples(const StackEvents::Totals& totals) const {
    const Run& run = subject_.run;
    const auto in_kernel_ns = static_cast<std::uint64_t>(run.system_ns.value_or(0));
    if (events_.attr().exclude_kernel != 0 && in_kernel_ns >= period_ns_ && totals.run_ns >= period_ns_) {
      return "the program ran inside the kernel, which may not be sampled at this perf_event_paranoid; lower it to 1 "
             "or grant CAP_PERFMON";
    }
    if (totals.run_ns == 0 && !run.settings.contains("attached"))
      return "sampling never began: the program did not start, or is set-user-ID";
    if (ShareFollowedIfShort(totals.run_ns, run)) return kWhyNotFollowed;
    return "no thread ran for a whole period; raise --frequency";
  }

  stacks::StackBatch TakeSamples(Batch& batch) {
    stacks::StackBatch taken = sampler().Take();
    const auto is_of_cpu = [](const stacks::StackBatch::Sample& sample) { return sample.weights.empty(); };
    sampled_ = sampled_ || std::ranges::any_of(taken.samples, is_of_cpu) || taken.dropped > 0;
    const std::int64_t time = subject_.run.wall_ns.value_or(ClockNs() - subject_.run.base_ns);
    lost_ += taken.lost;
    AddLoss(kLostSamples, taken.lost + taken.dropped, time, batch);
    AddLoss(kThrottledSamples, taken.throttled, time, batch);
    return taken;
  }

  void AddLoss(std::string_view name, std::uint64_t count, std::int64_t time, Batch& batch) {
    if (count == 0) return;
    batch.Add({.time = time,
               .value = static_cast<std::int64_t>(count),
               .track = subject_.trace.Thread(subject_.process, std::to_string(subject_.pid)),
               .name = subject_.trace.strings.Intern(name),
               .kind = Kind::kLoss});
  }

  Subject subject_;
  std::uint64_t period_ns_;
  StackEvents events_;
  stacks::RecordReader reader_;
  stacks::SamplePipeline pipeline_;
  std::optional<stacks::Sampler> sampler_;
  std::uint64_t lost_ = 0;
  bool sampled_ = false;
  bool stopped_ = false;
};

}  // namespace

std::unique_ptr<StackMeter> MakeStackMeter(const Subject& subject, const StackOptions& options, bool running) {
  if (options.unwinding == StackOptions::kNone) return nullptr;
  try {
    stacks::LoadLibdw();
    return std::make_unique<CpuStackMeter>(subject, options, running);
  } catch (const Error& error) {
    subject.run.unavailable.push_back({"stacks", error.what()});
    return nullptr;
  }
}

}  // namespace ludus::trace
