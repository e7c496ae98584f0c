#include "libtrace/record/process/wait_meter.hpp"

#include <algorithm>
#include <sstream>

#include "libtrace/model/process_wait.hpp"

namespace ludus::trace {
namespace {

class WaitMeter final : public Meter {
 public:
  WaitMeter(Subject subject, const Child& child) : subject_(std::move(subject)), child_(child) {}

  void Sample(std::int64_t /*time*/, Batch& /*batch*/) override {}

  void Finish(std::int64_t time, Batch& batch) override {
    std::int64_t running_ns = 0;
    std::int64_t queued_ns = 0;
    if (!(std::istringstream(child_.last_schedstat()) >> running_ns >> queued_ns) || running_ns == 0) return;
    // A thread that waits for another also waits while that one has no CPU, which is not the program's choice.
    const std::int64_t others_ns = subject_.run.user_ns.value_or(0) + subject_.run.system_ns.value_or(0) - running_ns;
    if (others_ns > (time - queued_ns) / 10) return;
    const TrackId series = subject_.trace.Series(subject_.process, kProcessWait);
    subject_.trace.Info(series) = {.unit = subject_.trace.strings.Intern("ns"), .behaviour = Behaviour::kCumulative};
    batch.Add(CounterEvent(series, time, std::max<std::int64_t>(time - running_ns - queued_ns, 0)));
  }

 private:
  Subject subject_;
  const Child& child_;
};

}  // namespace

std::unique_ptr<Meter> MakeWaitMeter(const Subject& subject, const Child& child) {
  return std::make_unique<WaitMeter>(subject, child);
}

}  // namespace ludus::trace
