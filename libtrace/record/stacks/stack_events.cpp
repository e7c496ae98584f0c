#include "libtrace/record/stacks/stack_events.hpp"

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstdlib>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/record/counters/every_thread.hpp"
#include "libtrace/record/stacks/record_reader.hpp"

namespace ludus::trace {
namespace {

// PERF_FORMAT_LOST, which older headers lack.
constexpr std::uint64_t kReadLost = 1U << 4U;
constexpr std::uint64_t kLargestCopy = 65'528;
constexpr std::size_t kUsualLeastRing = 512U << 10U;
constexpr std::size_t kLargestRing = 64U << 20U;
constexpr std::size_t kAllRings = 256U << 20U;
constexpr std::uint64_t kRingLastsMs = 250;
constexpr std::uint64_t kSecondNs = 1'000'000'000;

perf_event_attr SamplingEvent(const StackOptions& options, bool running, PerfKernel& kernel) {
  perf_event_attr attr = OnMonotonicClock(PERF_COUNT_SW_CPU_CLOCK);
  attr.inherit = attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.sample_id_all = 1;
  attr.pinned = 1;  // Counters can take turns and be scaled, but samples that were not taken are gone.
  attr.disabled = attr.enable_on_exec = running ? 0 : 1;
  attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | kReadLost;
  attr.sample_type = stacks::RecordReader::kSampleFields;
  if (options.unwinding == StackOptions::kFramePointers) {
    attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr.exclude_callchain_kernel = 1;
    attr.sample_max_stack = static_cast<std::uint16_t>(kernel.Setting("perf_event_max_stack", PERF_MAX_STACK_DEPTH));
  } else {
    attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr.sample_regs_user = stacks::kSampledRegisterMask;
    const std::uint64_t size = std::min(options.copied_bytes.value_or(StackOptions::kDefaultCopied), kLargestCopy);
    attr.sample_stack_user = static_cast<std::uint32_t>(size / sizeof size * sizeof size);
  }
  return attr;
}

std::size_t BytesOfSample(const perf_event_attr& attr) { return std::max<std::size_t>(attr.sample_stack_user, 1024); }

// Counts the cycles of a short loop. Zero if they cannot be counted.
std::uint64_t MeasureCycleRate(const OpenedEvent& cycles, PerfKernel& kernel) {
  constexpr std::int64_t kLoopNs = 500'000;
  const auto read_all = [&] {
    std::pair<double, double> count_and_ns;
    for (const Descriptor& part : cycles.descriptors) {
      std::array<std::uint64_t, 3> words{};
      kernel.Read(part.get(), words);
      count_and_ns.first += static_cast<double>(words[0]);
      count_and_ns.second += static_cast<double>(words[2]);
    }
    return count_and_ns;
  };
  const auto [count_before, ns_before] = read_all();
  for (const std::int64_t end = ClockNs(CLOCK_THREAD_CPUTIME_ID) + kLoopNs; ClockNs(CLOCK_THREAD_CPUTIME_ID) < end;) {
    for (int step = 0; step < 100'000; ++step) asm volatile("");
  }
  const auto [count, ns] = read_all();
  return ns > ns_before ? static_cast<std::uint64_t>((count - count_before) / (ns - ns_before) * kSecondNs) : 0;
}

// The cycles in a second of the fastest core, or zero if they cannot be counted on every core.
//
// The kernel can find a period from a frequency itself, but does it badly. It starts at one cycle and overshoots by
// far, which leaves a short run with few samples. And it goes by wall time, so it samples a thread that often sleeps
// more densely than a busy one.
std::uint64_t CycleRate(const PerfEvent& cycles, const std::vector<int>& cpus, PerfKernel& kernel) {
  constexpr std::uint64_t kSlowestCore = 50'000'000;
  const OpenedEvent opened = OpenEvent(cycles, 0, false, kernel);
  if (opened.descriptors.empty() || !opened.uncovered.empty()) return 0;
  const std::uint64_t measured = MeasureCycleRate(opened, kernel);
  if (measured < kSlowestCore) return 0;  // Some virtual machines offer a counter that never moves.
  // A core that was idle until now is still slow.
  std::uint64_t highest = 0;
  for (const int cpu : cpus) {
    const auto khz = kernel.File(fmt::format("/sys/devices/system/cpu/cpu{}/cpufreq/cpuinfo_max_freq", cpu));
    highest = std::max<std::uint64_t>(highest, 1000 * std::strtoull(khz.value_or("").c_str(), nullptr, 10));
  }
  return highest > 0 ? highest : measured;
}

}  // namespace

StackEvents::StackEvents(const Subject& subject, const StackOptions& options, bool running, PerfKernel& kernel)
    : kernel_(kernel), attr_(SamplingEvent(options, running, kernel)), cpus_(kernel.OnlineCpus()) {
  const std::uint64_t frequency = options.Frequency();
  if (const std::uint64_t most = kernel.Setting("perf_event_max_sample_rate", INT64_MAX); frequency > most) {
    throw Error(
        fmt::format("the kernel allows {} samples a second; lower --frequency, or raise "
                    "kernel.perf_event_max_sample_rate",
                    most));
  }
  const std::size_t smallest = std::max<std::size_t>(std::bit_ceil(2 * BytesOfSample(attr_) + 1), getpagesize());
  for (std::size_t size = std::max(LargestRing(options), smallest); rings_.empty(); size /= 2) {
    if (size < smallest) {
      throw Error(
          "too little memory may be locked for the samples, as all of a user's recordings share "
          "kernel.perf_event_mlock_kb; raise ulimit -l, or lower --stack-size");
    }
    MapRings(cpus_, size, size / 4, kernel, rings_);
  }

  const PerfEvent cycles = ResolveEvent("cycles", kernel);
  const std::uint64_t cycle_rate = CycleRate(cycles, cpus_, kernel);
  OpenOnEveryThread(subject, running, "stacks", [&](const std::vector<int>& threads) {
    on_cycles_ = cycle_rate > 0 && Open(cycles, cycle_rate / frequency, threads) == 0;
    const int error = on_cycles_ ? 0 : Open(ResolveEvent("cpu-clock", kernel), kSecondNs / frequency, threads);
    if (error == ESRCH) throw Error("the process has ended");
    if ((error == EINVAL || error == EOPNOTSUPP) && options.unwinding == StackOptions::kDwarf)
      throw Error("this kernel cannot copy stacks; try --stacks=fp");
    if (error != 0) throw Error(ExplainRefusal(error, subject.pid, kernel));
  });
}

std::size_t StackEvents::LargestRing(const StackOptions& options) const {
  const std::size_t wanted = std::bit_ceil(BytesOfSample(attr_) * options.Frequency() * kRingLastsMs / 1000);
  const std::size_t share = std::bit_floor(std::min(kAllRings / cpus_.size(), kLargestRing));
  const std::size_t size = std::max(std::min(wanted, share), kUsualLeastRing);
  if (!options.in_duet || geteuid() == 0) return size;
  // Rings are charged first to an allowance for each CPU that all of a user's processes share, and then to a limit that
  // each process has. Whichever recorder comes first takes all it can of the allowance.
  rlimit locked{};
  getrlimit(RLIMIT_MEMLOCK, &locked);
  const std::size_t allowance = kernel_.Setting("perf_event_mlock_kb", 0) * 1024;
  const std::size_t room = std::max<std::size_t>(locked.rlim_cur / cpus_.size(), allowance / 2);
  return std::min(size, std::bit_floor(room - std::min<std::size_t>(room, getpagesize())));
}

int StackEvents::Open(const PerfEvent& event, std::uint64_t period, const std::vector<int>& threads) {
  events_.clear();
  attr_.sample_period = period;
  for (const int thread : threads) {
    events_.emplace_back();
    for (std::size_t ring = 0; ring < rings_.size(); ++ring) {
      const auto encoding = std::ranges::find_if(event.encodings, [&](const PerfEvent::Encoding& each) {
        return each.kind == nullptr || std::ranges::count(each.kind->cpus, cpus_[ring]) > 0;
      });
      const int error = encoding == event.encodings.end() ? ENOENT : OpenOne(encoding->attr, thread, ring);
      if (error != 0 && error != ESRCH) return error;
    }
    if (events_.back().empty()) events_.pop_back();
  }
  return events_.empty() ? ESRCH : 0;
}

int StackEvents::OpenOne(const perf_event_attr& encoding, int thread, std::size_t ring) {
  perf_event_attr attr = attr_;
  attr.type = encoding.type;
  attr.config = encoding.config;
  Descriptor event(OpenAsPermitted(attr, thread, cpus_[ring], kernel_));
  if (!event && errno == EINVAL) {
    attr.read_format &= ~kReadLost;
    event = Descriptor(OpenAsPermitted(attr, thread, cpus_[ring], kernel_));
  }
  if (!event || ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, rings_[ring].descriptor()) != 0) return errno;
  attr_ = attr;
  events_.back().push_back(std::move(event));
  return 0;
}

void StackEvents::Disable() {
  for (const std::vector<Descriptor>& of_thread : events_) {
    for (const Descriptor& event : of_thread) ioctl(event.get(), PERF_EVENT_IOC_DISABLE, 0);
  }
}

// Each of a thread's events is enabled whenever the thread runs, and is running only while it samples on its own CPU.
StackEvents::Totals StackEvents::ReadTotals() const {
  Totals totals;
  for (const std::vector<Descriptor>& of_thread : events_) {
    std::uint64_t run_ns = 0;
    std::uint64_t sampled_ns = 0;
    for (const Descriptor& event : of_thread) {
      std::array<std::uint64_t, 4> words{};
      kernel_.Read(event.get(), words);
      const auto [count, enabled_ns, running_ns, lost] = words;
      run_ns = std::max(run_ns, enabled_ns);
      sampled_ns += running_ns;
      totals.lost += lost;
    }
    totals.run_ns += run_ns;
    totals.missed_ns += run_ns - std::min(run_ns, sampled_ns);
  }
  return totals;
}

}  // namespace ludus::trace
