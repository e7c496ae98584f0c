#include "libtrace/record/stacks/stack_meter.hpp"
#include "libtrace/record/counters/followed_time.hpp"

#include <future>
#include <optional>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/model/stack_names.hpp"
#include "libtrace/record/process/proc.hpp"
#include "libtrace/record/stacks/sample_writer.hpp"
#include "libtrace/record/stacks/sampler.hpp"
#include "libtrace/record/stacks/stack_events.hpp"

namespace ludus::trace {
namespace {

constexpr std::int64_t kTakeEveryNs = 50'000'000;

// A sample passes through three threads. The sampler's unwinds it at once. Another names the addresses that are new,
// which may take seconds. The recorder's, which also keeps the run's time, only makes an event of it.
class StackMeter final : public Meter {
 public:
  StackMeter(const Subject& subject, const StackOptions& options, bool running)
      : subject_(subject),
        no_inline_(options.no_inline),
        period_ns_(1'000'000'000 / options.Frequency()),
        events_(subject, options, running),
        reader_(events_.attr()),
        writer_(subject.trace, subject.process, events_.on_cycles() ? events_.attr().sample_period : 0) {
    const perf_event_attr& attr = events_.attr();
    subject.run.settings["stacks"] = options.unwinding == StackOptions::kDwarf ? "dwarf" : "fp";
    if (no_inline_) subject.run.settings["stacks_inline"] = "no";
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

  bool Drain(Batch& batch) override {
    const bool more = NameAndWrite(batch);
    return writer_.WriteLate(batch) || more;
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

  // True if there is more to write at once.
  bool NameAndWrite(Batch& batch) {
    if (naming_.valid()) {
      if (!stopped_ && naming_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
      naming_.get();
      Write(batch);
    }
    if (!stopped_ && ClockNs() < next_take_ns_) return false;
    next_take_ns_ = ClockNs() + kTakeEveryNs;
    stack_batch_ = sampler_->Take();
    if (stack_batch_.unnamed.empty()) {
      Write(batch);
      return false;
    }
    naming_ = std::async(std::launch::async, [this] { Name(); });
    return stopped_;
  }

  void Name() {
    for (stacks::Place* place : stack_batch_.unnamed) {
      place->calls = place->module.namer().CallsAt(place->offset);
      if (no_inline_ && place->module.name() != stacks::kKernel) place->calls.resize(1);
    }
  }

  void Write(Batch& batch) {
    const std::int64_t base_ns = subject_.run.base_ns;
    sampled_ = sampled_ || !stack_batch_.samples.empty() || stack_batch_.dropped > 0;
    writer_.Write(stack_batch_, stopped_, batch);
    const std::int64_t time = subject_.run.wall_ns.value_or(ClockNs() - base_ns);
    lost_ += stack_batch_.lost;
    AddLoss(kLostSamples, stack_batch_.lost + stack_batch_.dropped, time, batch);
    AddLoss(kThrottledSamples, stack_batch_.throttled, time, batch);
    stack_batch_ = {};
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
  bool no_inline_;
  std::uint64_t period_ns_;
  StackEvents events_;
  stacks::RecordReader reader_;
  stacks::SampleWriter writer_;
  std::optional<stacks::Sampler> sampler_;
  stacks::StackBatch stack_batch_;
  std::future<void> naming_;  // Of `stack_batch_`.
  std::int64_t next_take_ns_ = 0;
  std::uint64_t lost_ = 0;
  bool sampled_ = false;
  bool stopped_ = false;
};

}  // namespace

std::unique_ptr<Meter> MakeStackMeter(const Subject& subject, const StackOptions& options, bool running) {
  if (options.unwinding == StackOptions::kNone) return nullptr;
  try {
    stacks::LoadLibdw();
    return std::make_unique<StackMeter>(subject, options, running);
  } catch (const Error& error) {
    subject.run.unavailable.push_back({"stacks", error.what()});
    return nullptr;
  }
}

}  // namespace ludus::trace
