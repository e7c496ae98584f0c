#include "libtrace/record/stacks/stack_events.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstdlib>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/record/counters/every_thread.hpp"
#include "libtrace/record/counters/perf_events.hpp"
#include "libtrace/record/stacks/record_reader.hpp"

namespace ludus::trace {
namespace {

// PERF_FORMAT_LOST, which older headers lack.
constexpr std::uint64_t kReadLost = 1U << 4U;
constexpr std::uint64_t kLargestCopy = 65'528;
constexpr std::size_t kSmallestRing = 128U << 10U;
constexpr std::size_t kLargestRing = 64U << 20U;
constexpr std::size_t kAllRings = 256U << 20U;
constexpr std::uint64_t kRingLastsMs = 250;

std::uint64_t KernelSetting(std::string_view name, std::uint64_t otherwise) {
  const std::optional<std::string> text = ReadSmallFile(fmt::format("/proc/sys/kernel/{}", name));
  return text ? std::strtoull(text->c_str(), nullptr, 10) : otherwise;
}

perf_event_attr OnMonotonicClock(std::uint64_t software_event) {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = software_event;
  attr.use_clockid = 1;
  attr.clockid = CLOCK_MONOTONIC;
  return attr;
}

perf_event_attr SamplingEvent(const StackOptions& options, bool running) {
  perf_event_attr attr = OnMonotonicClock(PERF_COUNT_SW_CPU_CLOCK);
  attr.inherit = attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.sample_id_all = attr.freq = 1;
  attr.disabled = attr.enable_on_exec = running ? 0 : 1;
  attr.read_format = kReadLost;
  attr.sample_freq = options.frequency.value_or(StackOptions::kDefaultFrequency);
  attr.sample_type = stacks::RecordReader::kSampleFields;
  if (options.unwinding == StackOptions::kFramePointers) {
    attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr.exclude_callchain_kernel = 1;
    attr.sample_max_stack = static_cast<std::uint16_t>(KernelSetting("perf_event_max_stack", PERF_MAX_STACK_DEPTH));
  } else {
    attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr.sample_regs_user = stacks::kSampledRegisterMask;
    const std::uint64_t size = std::min(options.copied_bytes.value_or(StackOptions::kDefaultCopied), kLargestCopy);
    attr.sample_stack_user = static_cast<std::uint32_t>(size / sizeof size * sizeof size);
  }
  return attr;
}

}  // namespace

StackEvents::StackEvents(const Subject& subject, const StackOptions& options, bool running)
    : attr_(SamplingEvent(options, running)) {
  if (const std::uint64_t most = KernelSetting("perf_event_max_sample_rate", UINT64_MAX); attr_.sample_freq > most) {
    throw Error(
        fmt::format("the kernel allows {} samples a second; lower --frequency, or raise "
                    "kernel.perf_event_max_sample_rate",
                    most));
  }
  const std::size_t sample_bytes = std::max<std::size_t>(attr_.sample_stack_user, 1024);
  const std::size_t share = std::min<std::size_t>(kAllRings / sysconf(_SC_NPROCESSORS_ONLN), kLargestRing);
  const std::size_t wanted = std::bit_ceil(sample_bytes * attr_.sample_freq * kRingLastsMs / 1000);
  for (std::size_t size = std::max(std::min(wanted, std::bit_floor(share)), 4 * kSmallestRing); rings_.empty();
       size /= 2) {
    if (size < kSmallestRing) throw Error("too little memory may be locked for the samples; raise ulimit -l");
    MapRings(size);
  }

  const std::vector<perf_event_attr> cycles = ResolveEvent("cycles").encodings;
  const std::vector<perf_event_attr> clock{attr_};
  OpenOnEveryThread(subject, running, "stacks", [&](const std::vector<int>& threads) {
    if (Open(cycles, threads) == 0) return;
    const int error = Open(clock, threads);
    if (error == ESRCH) throw Error("the process has ended");
    if (error == EINVAL || error == EOPNOTSUPP) throw Error("this kernel cannot copy stacks; try --stacks=fp");
    if (error != 0) throw Error(ExplainRefusal(error));
  });
}

// A ring belongs to an idle event of our own, which no thread of the program takes with it when it ends.
void StackEvents::MapRings(std::size_t size) {
  perf_event_attr owner = OnMonotonicClock(PERF_COUNT_SW_DUMMY);
  owner.disabled = owner.exclude_kernel = owner.exclude_hv = owner.watermark = 1;
  owner.wakeup_watermark = static_cast<std::uint32_t>(size / 4);
  for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); ++cpu) {
    Descriptor event(OpenAsPermitted(owner, 0, cpu));
    if (!event && errno == ENODEV) continue;  // It is offline.
    if (!event) throw Error(ExplainRefusal(errno));
    cpus_.push_back(cpu);
    if (rings_.emplace_back(std::move(event), size)) continue;
    rings_.clear();
    cpus_.clear();
    return;
  }
}

int StackEvents::Open(const std::vector<perf_event_attr>& encodings, const std::vector<int>& threads) {
  events_.clear();
  for (const int thread : threads) {
    for (std::size_t ring = 0; ring < rings_.size(); ++ring) {
      // On a processor with two kinds of core, each CPU takes one of the encodings.
      int error = ENOENT;
      for (auto encoding = encodings.begin(); encoding != encodings.end() && error != 0; ++encoding)
        error = OpenOne(*encoding, thread, ring);
      if (error != 0 && error != ESRCH) return error;
    }
  }
  return events_.empty() ? ESRCH : 0;
}

int StackEvents::OpenOne(const perf_event_attr& encoding, int thread, std::size_t ring) {
  perf_event_attr attr = attr_;
  attr.type = encoding.type;
  attr.config = encoding.config;
  Descriptor event(OpenAsPermitted(attr, thread, cpus_[ring]));
  if (!event && errno == EINVAL) {
    attr.read_format = 0;
    event = Descriptor(OpenAsPermitted(attr, thread, cpus_[ring]));
  }
  if (!event || ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, rings_[ring].descriptor()) != 0) return errno;
  attr_ = attr;
  events_.push_back(std::move(event));
  return 0;
}

void StackEvents::Disable() {
  for (const Descriptor& event : events_) ioctl(event.get(), PERF_EVENT_IOC_DISABLE, 0);
}

std::uint64_t StackEvents::Lost() const {
  std::uint64_t lost = 0;
  for (const Descriptor& event : events_) {
    std::array<std::uint64_t, 2> count_and_lost{};
    if (read(event.get(), count_and_lost.data(), sizeof count_and_lost) > 0) lost += count_and_lost[1];
  }
  return lost;
}

}  // namespace ludus::trace
