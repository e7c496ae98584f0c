#include "libtrace/record/counters/counter_meter.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

#include <fmt/format.h>

#include "libtrace/record/counters/every_thread.hpp"
#include "libtrace/record/counters/followed_time.hpp"
#include "libtrace/record/counters/scaled_count.hpp"

namespace ludus::trace {
namespace {

// One event on one thread, with a descriptor for each kind of core.
struct ThreadCounter {
  std::vector<Descriptor> descriptors;
  JoinedReading joined{};
};

// One event, on each thread that it was opened on; or the reason why not.
struct OpenedOnThreads {
  std::vector<ThreadCounter> threads{};
  std::vector<const CoreKind*> uncovered{};
  bool kernel_excluded = false;
  std::string reason = "the process has ended";
};

std::vector<OpenedOnThreads> OpenAll(const std::vector<PerfEvent>& events, const std::vector<int>& threads,
                                     bool from_exec, PerfKernel& kernel) {
  std::vector<OpenedOnThreads> all;
  for (const PerfEvent& event : events) {
    OpenedOnThreads& each = all.emplace_back();
    for (const int thread : threads) {
      OpenedEvent opened = OpenEvent(event, thread, from_exec, kernel);
      if (opened.error == ESRCH) continue;
      if (opened.descriptors.empty()) {
        each = {.reason = opened.reason};
        break;
      }
      each.threads.push_back({std::move(opened.descriptors)});
      each.uncovered = std::move(opened.uncovered);
      each.kernel_excluded = each.kernel_excluded || opened.kernel_excluded;
    }
  }
  return all;
}

class CounterMeter final : public Meter {
 public:
  CounterMeter(const Subject& subject, const std::vector<PerfEvent>& events, bool running, PerfKernel& kernel)
      : subject_(subject), kernel_(kernel), running_(running) {
    std::string& counted = subject_.run.settings["events"];
    bool kernel_excluded = false;
    std::vector<OpenedOnThreads> all;
    OpenOnEveryThread(subject, running, "events", [&](const std::vector<int>& threads) {
      all.clear();
      all = OpenAll(events, threads, !running, kernel);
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
      counters_.push_back({series, std::move(opened.threads), opened.uncovered, ScaledCount(opened.uncovered.empty())});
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
      if (!counter.broken && counter.scaled.Update(reading)) Emit(counter, reading, time, batch);
    }
  }

  void Finish(std::int64_t time, Batch& batch) override {
    std::uint64_t followed_ns = 0;
    for (Counter& counter : counters_) {
      const CounterReading reading = Read(counter);
      followed_ns = std::max(followed_ns, reading.enabled_ns);
      // A running process that slept all along did count: nothing.
      const bool counted = !counter.broken && (counter.scaled.Finish(reading) || (running_ && reading.enabled_ns == 0));
      if (counted) Emit(counter, reading, time, batch);
      const std::string name = subject_.trace.TrackName(counter.series);
      if (!counted) {
        subject_.run.unavailable.push_back({name, WhyUncounted(counter, reading)});
      } else if (!counter.uncovered.empty() && counter.scaled.IsScaled()) {
        subject_.run.unavailable.push_back(
            {fmt::format("{} on {}", name, DescribeKinds(counter.uncovered)),
             fmt::format("they do not count it, so the count covers {:.1f}% of the CPU time; keep the program off them "
                         "with taskset",
                         100 * static_cast<double>(reading.running_ns) / static_cast<double>(reading.enabled_ns))});
      }
    }
    if (const std::optional<double> share = ShareFollowedIfShort(followed_ns, subject_.run); share && followed_ns > 0) {
      subject_.run.unavailable.push_back(
          {fmt::format("counts and stack samples of {:.0f}% of the CPU time", 100 * (1 - *share)), kWhyNotFollowed});
    }
  }

 private:
  struct Counter {
    TrackId series;
    std::vector<ThreadCounter> threads;
    std::vector<const CoreKind*> uncovered;
    ScaledCount scaled;
    bool started = false;
    bool broken = false;
  };

  CounterReading Read(Counter& counter) {
    CounterReading sum;
    for (ThreadCounter& thread : counter.threads) {
      parts_.clear();
      for (const Descriptor& descriptor : thread.descriptors) {
        std::array<std::uint64_t, 3> words{};
        if (!kernel_.Read(descriptor.get(), words)) counter.broken = true;
        parts_.push_back({words[0], words[1], words[2]});
      }
      const CounterReading part = thread.joined.Of(parts_);
      sum = {sum.count + part.count, sum.enabled_ns + part.enabled_ns, sum.running_ns + part.running_ns};
    }
    return sum;
  }

  static std::string WhyUncounted(const Counter& counter, const CounterReading& reading) {
    if (counter.broken) return "it lost its hardware counter, and was not counted from then on; leave out ':D'";
    if (reading.enabled_ns == 0) return "counting never began: the program did not start, or is set-user-ID";
    if (counter.uncovered.empty()) return "it never got a turn on the hardware counters; count fewer events at once";
    return fmt::format("{} do not count it, and it got no turn on the others; keep the program on those with taskset",
                       DescribeKinds(counter.uncovered));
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
  PerfKernel& kernel_;
  bool running_;
  std::vector<Counter> counters_;
  std::vector<CounterReading> parts_;
};

}  // namespace

std::unique_ptr<Meter> MakeCounterMeter(const Subject& subject, const std::vector<PerfEvent>& events, bool running,
                                        PerfKernel& kernel) {
  return std::make_unique<CounterMeter>(subject, events, running, kernel);
}

}  // namespace ludus::trace
