#include "libtrace/record/counters/counter_meter.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "libtrace/record/counters/every_thread.hpp"
#include "libtrace/record/counters/scaled_count.hpp"

namespace ludus::trace {
namespace {

// One event, on each thread that it was opened on; or the reason why not.
struct OpenedOnThreads {
  std::vector<std::vector<Descriptor>> threads;
  bool kernel_excluded = false;
  std::string reason = "the process has ended";
};

std::vector<OpenedOnThreads> OpenAll(const std::vector<PerfEvent>& events, const std::vector<int>& threads,
                                     bool from_exec) {
  std::vector<OpenedOnThreads> all;
  for (const PerfEvent& event : events) {
    OpenedOnThreads& each = all.emplace_back();
    for (const int thread : threads) {
      OpenedEvent opened = OpenEvent(event, thread, from_exec);
      if (opened.error == ESRCH) continue;
      if (opened.descriptors.empty()) {
        each = {{}, false, opened.reason};
        break;
      }
      each.threads.push_back(std::move(opened.descriptors));
      each.kernel_excluded = each.kernel_excluded || opened.kernel_excluded;
    }
  }
  return all;
}

class CounterMeter final : public Meter {
 public:
  CounterMeter(const Subject& subject, const std::vector<PerfEvent>& events, bool running)
      : subject_(subject), running_(running) {
    std::string& counted = subject_.run.settings["events"];
    bool kernel_excluded = false;
    std::vector<OpenedOnThreads> all;
    OpenOnEveryThread(subject, running, "events", [&](const std::vector<int>& threads) {
      all.clear();
      all = OpenAll(events, threads, !running);
    });
    for (std::size_t index = 0; index < events.size(); ++index) {
      const PerfEvent& event = events[index];
      OpenedOnThreads& opened = all[index];
      if (opened.threads.empty()) {
        subject_.run.unavailable.push_back({event.name, opened.reason});
        continue;
      }
      counted.append(counted.empty() ? "" : ",").append(event.name);
      kernel_excluded = kernel_excluded || opened.kernel_excluded;
      const TrackId series = subject_.trace.Series(subject_.process, event.name);
      subject_.trace.Info(series) = {.unit = subject_.trace.strings.Intern(event.unit),
                                     .behaviour = Behaviour::kCumulative};
      counters_.push_back({series, std::move(opened.threads)});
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
      // A running process that slept all along did count: nothing.
      if (counter.scaled.Finish(reading) || (running_ && reading.enabled_ns == 0)) {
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
    std::vector<std::vector<Descriptor>> threads;
    ScaledCount scaled{};
    bool started = false;
  };

  // The halves of a hybrid processor are enabled together and run in turns, so only their running times add.
  static CounterReading ReadThread(const std::vector<Descriptor>& descriptors) {
    CounterReading sum;
    for (const Descriptor& descriptor : descriptors) {
      CounterReading part;
      if (read(descriptor.get(), &part, sizeof part) != sizeof part) continue;
      sum = {sum.count + part.count, std::max(sum.enabled_ns, part.enabled_ns), sum.running_ns + part.running_ns};
    }
    return sum;
  }

  static CounterReading Read(const Counter& counter) {
    CounterReading sum;
    for (const std::vector<Descriptor>& descriptors : counter.threads) {
      const CounterReading part = ReadThread(descriptors);
      sum = {sum.count + part.count, sum.enabled_ns + part.enabled_ns, sum.running_ns + part.running_ns};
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
  bool running_;
  std::vector<Counter> counters_;
};

}  // namespace

std::unique_ptr<Meter> MakeCounterMeter(const Subject& subject, const std::vector<PerfEvent>& events, bool running) {
  return std::make_unique<CounterMeter>(subject, events, running);
}

}  // namespace ludus::trace
