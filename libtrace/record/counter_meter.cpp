#include "libtrace/record/counter_meter.hpp"

#include <unistd.h>

#include <algorithm>

#include "libtrace/record/scaled_count.hpp"

namespace ludus::trace {
namespace {

class CounterMeter final : public Meter {
 public:
  CounterMeter(const Subject& subject, const std::vector<PerfEvent>& events) : subject_(subject) {
    std::string& counted = subject_.run.settings["events"];
    bool kernel_excluded = false;
    for (const PerfEvent& event : events) {
      OpenedEvent opened = OpenEvent(event, subject.pid, true);
      if (opened.descriptors.empty()) {
        subject_.run.unavailable.push_back({event.name, opened.reason});
        continue;
      }
      counted.append(counted.empty() ? "" : ",").append(event.name);
      kernel_excluded = kernel_excluded || opened.kernel_excluded;
      const TrackId series = subject_.trace.Series(subject_.process, event.name);
      subject_.trace.Info(series) = {.unit = subject_.trace.strings.Intern(event.unit),
                                     .behaviour = Behaviour::kCumulative};
      counters_.push_back({series, std::move(opened.descriptors)});
    }
    subject_.run.settings["kernel"] = kernel_excluded ? "excluded" : "included";
    if (kernel_excluded) {
      subject_.run.unavailable.push_back({"events inside the kernel",
                                          "only user space may be counted at this perf_event_paranoid; "
                                          "lower it to 1 or grant CAP_PERFMON"});
    }
  }

  void Sample(std::int64_t time, Batch& batch) override {
    for (Counter& counter : counters_) {
      const CounterReading reading = Read(counter);
      if (counter.scaled.Update(reading)) Emit(counter, reading, time, batch);
    }
  }

  void Finish(std::int64_t time, Batch& batch) override {
    for (Counter& counter : counters_) {
      const CounterReading reading = Read(counter);
      if (counter.scaled.Finish(reading)) {
        Emit(counter, reading, time, batch);
        continue;
      }
      subject_.run.unavailable.push_back(
          {subject_.trace.TrackName(counter.series),
           reading.enabled_ns > 0 ? "it never got a turn on the hardware counters; count fewer events at once"
                                  : "counting never began: the program did not start, or is set-user-ID"});
    }
  }

 private:
  struct Counter {
    TrackId series;
    std::vector<Descriptor> descriptors;
    ScaledCount scaled{};
    bool started = false;
  };

  // The halves of a hybrid processor are enabled together and run in turns, so only their running times add.
  static CounterReading Read(const Counter& counter) {
    CounterReading sum;
    for (const Descriptor& descriptor : counter.descriptors) {
      CounterReading part;
      if (read(descriptor.get(), &part, sizeof part) != sizeof part) continue;
      sum = {sum.count + part.count, std::max(sum.enabled_ns, part.enabled_ns), sum.running_ns + part.running_ns};
    }
    return sum;
  }

  static void Emit(Counter& counter, const CounterReading& reading, std::int64_t time, Batch& batch) {
    if (!std::exchange(counter.started, true)) batch.Add(CounterEvent(counter.series, 0, 0));
    Event sample = CounterEvent(counter.series, time, counter.scaled.estimate());
    if (!counter.scaled.IsScaled()) return batch.Add(sample);
    sample.flags = kEstimated;
    JsonWriter raw;
    raw.Field("raw", reading.count).Field("enabled_ns", reading.enabled_ns).Field("running_ns", reading.running_ns);
    batch.Add(sample, EventText{.fields = raw.text()}.Join());
  }

  Subject subject_;
  std::vector<Counter> counters_;
};

}  // namespace

std::unique_ptr<Meter> MakeCounterMeter(const Subject& subject, const std::vector<PerfEvent>& events) {
  return std::make_unique<CounterMeter>(subject, events);
}

}  // namespace ludus::trace
