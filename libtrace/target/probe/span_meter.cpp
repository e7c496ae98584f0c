#include "libtrace/target/probe/span_meter.hpp"

#include <dlfcn.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <utility>

#include "libtrace/target/probe/process.hpp"
#include "libtrace/target/shared/heap_layout.hpp"

namespace ludus::probe {
namespace {

constinit heap::AccountFunction heap_account = nullptr;

Word ThreadCpuNs() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<Word>(now.tv_sec) * 1'000'000'000U + static_cast<Word>(now.tv_nsec);
}

#if defined(__x86_64__)

constexpr Word kAskForDirectReads = 0;
Word ReadRegister(std::uint32_t index) { return __builtin_ia32_rdpmc(static_cast<int>(index)); }

#elif defined(__aarch64__)

constexpr Word kAskForDirectReads = 2;  // In config1. It is granted if kernel.perf_user_access is set.

// Each counter is a register of its own, named in the instruction.
template <std::size_t kIndex>
Word ReadNumberedRegister() {
  Word value = 0;
  if constexpr (kIndex == 31) {
    asm volatile("mrs %0, pmccntr_el0" : "=r"(value));
  } else {
    asm volatile("mrs %0, pmevcntr%c1_el0" : "=r"(value) : "i"(kIndex));
  }
  return value;
}

template <std::size_t... kIndexes>
constexpr std::array<Word (*)(), sizeof...(kIndexes)> RegisterReaders(std::index_sequence<kIndexes...> /*all*/) {
  return {ReadNumberedRegister<kIndexes>...};
}
constexpr auto kRegisterReaders = RegisterReaders(std::make_index_sequence<32>());

Word ReadRegister(std::uint32_t index) { return index < kRegisterReaders.size() ? kRegisterReaders[index]() : kUnread; }

#else

constexpr Word kAskForDirectReads = 0;
Word ReadRegister(std::uint32_t /*index*/) { return kUnread; }

#endif

// The kernel changes `lock` whenever it moves the count between the register and `offset`.
Word ReadDirectly(const volatile perf_event_mmap_page& page) {
  for (;;) {
    const std::uint32_t sequence = page.lock;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const std::uint32_t index = page.index;
    const unsigned spare_bits = (64U - page.pmc_width) % 64U;
    const Word offset = page.offset;
    const Word raw = page.cap_user_rdpmc != 0 && index != 0 ? ReadRegister(index - 1) : kUnread;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (page.lock != sequence) continue;
    return raw == kUnread ? kUnread : offset + (static_cast<std::int64_t>(raw << spare_bits) >> spare_bits);
  }
}

int OpenCounter(const SpanCounter& wanted, Word extra_config) {
  if (process.link.IsUnderUnknownFilter()) {
    errno = EPERM;
    return -1;
  }
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = wanted.type;
  attr.config = wanted.config;
  attr.config1 = wanted.config1 | extra_config;
  attr.pinned = 1;
  attr.exclude_user = wanted.exclude_user != 0 ? 1 : 0;
  attr.exclude_kernel = attr.exclude_hv = wanted.exclude_kernel != 0 ? 1 : 0;
  const auto try_open = [&] {
    return static_cast<int>(syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
  };
  int opened = try_open();
  attr.exclude_guest = 1;  // Apple's PMU insists on it.
  if (opened < 0 && errno == EOPNOTSUPP) opened = try_open();
  if (opened < 0 || opened > STDERR_FILENO) return opened;
  const int moved = fcntl(opened, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(opened);
  return moved;
}

perf_event_mmap_page* MapForDirectReads(int file) {
  void* const memory = mmap(nullptr, getpagesize(), PROT_READ, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) return nullptr;
  auto* const page = static_cast<perf_event_mmap_page*>(memory);
  if (page->cap_user_rdpmc != 0) return page;
  munmap(memory, getpagesize());
  return nullptr;
}

}  // namespace

void FindHeapShim() {
  heap_account = reinterpret_cast<heap::AccountFunction>(dlsym(RTLD_DEFAULT, heap::kAccountFunction));
}

// The program may have closed the descriptor, and have its number for something else.
bool SpanMeter::Counter::IsOpen() const {
  Word found = 0;
  return file >= 0 && ioctl(file, PERF_EVENT_IOC_ID, &found) == 0 && found == id;
}

Word SpanMeter::Counter::Read() const {
  Word count = page != nullptr ? ReadDirectly(*page) : kUnread;
  if (count != kUnread) return count;
  const KeepErrno keep_errno;
  // Unlike read, this is no cancellation point.
  return IsOpen() && syscall(SYS_read, file, &count, sizeof count) == sizeof count ? count : kUnread;
}

void SpanMeter::Open(const Settings& settings) {
  const KeepErrno keep_errno;
  cpu_ = settings.span_cpu != 0;
  quick_cpu_ = settings.span_cpu == kQuickCpu;
  heap_ = settings.span_heap != 0;
  for (const SpanCounter wanted : settings.span_counters) {
    if (counter_count_ == settings.span_counter_count || wanted.event >= kMostSpanEvents) break;
    const bool is_hardware = wanted.type != PERF_TYPE_SOFTWARE && wanted.type != PERF_TYPE_TRACEPOINT;
    Counter& counter = counters_[counter_count_++];
    counter = {OpenCounter(wanted, is_hardware ? kAskForDirectReads : 0), wanted.event, 0, nullptr};
    if (counter.file < 0) counter.file = OpenCounter(wanted, 0);
    if (counter.file < 0) {
      has_errors_ = true;
      errors_[wanted.event] = static_cast<std::uint8_t>(errno);
    }
    if (counter.file >= 0) ioctl(counter.file, PERF_EVENT_IOC_ID, &counter.id);
    if (is_hardware && counter.file >= 0) counter.page = MapForDirectReads(counter.file);
    event_count_ = std::max<std::uint32_t>(event_count_, wanted.event + 1U);
  }
  const std::size_t counts = (heap_ ? kHeapCounts : 0) + event_count_;
  words_ = cpu_ || counts > 0 ? 1 + counts : 0;
}

void SpanMeter::Close(bool forked) {
  if (words_ == 0) return;
  const KeepErrno keep_errno;
  for (std::uint32_t index = 0; index < counter_count_; ++index) {
    const Counter& counter = counters_[index];
    if (counter.page != nullptr && !forked) munmap(counter.page, getpagesize());
    if (counter.IsOpen()) close(counter.file);
  }
  *this = {};
}

// On a processor with two kinds of core, an event is the sum of two counters.
void SpanMeter::ReadEvents(Word* counts) const {
  for (std::uint32_t index = 0; index < counter_count_; ++index) {
    const Counter& counter = counters_[index];
    const Word count = counter.Read();
    Word& sum = counts[counter.event];
    if (index == 0 || counters_[index - 1].event != counter.event) {
      sum = count == kUnread ? kUnread : count - excluded_[counter.event];
    } else {
      sum = count == kUnread || sum == kUnread ? kUnread : sum + count;
    }
  }
}

void SpanMeter::ReadHeap(Word* counts) const {
  const heap::Account* const account = heap_account != nullptr ? heap_account() : nullptr;
  counts[0] = account != nullptr ? account->allocations.get() : kUnread;
  counts[1] = account != nullptr ? account->allocated_bytes.get() : kUnread;
}

// The CPU clock is a system call, which would swamp short spans. A short stretch is taken to have been all CPU time.
Word SpanMeter::ReadCpu() {
  constexpr Word kShortStretchNs = 25'000;
  if (!quick_cpu_) return cpu_ ? ThreadCpuNs() : 0;
  const Word now = profiling::NowTicks();
  const Word stretch = now - std::exchange(cpu_read_at_, now);
  if (stretch < kShortStretchNs) return cpu_ns_ += stretch;
  cpu_ns_ = std::max(cpu_ns_, ThreadCpuNs());
  cpu_read_at_ = profiling::NowTicks();
  return cpu_ns_;
}

void SpanMeter::ReadAtBegin(Word* readings) {
  if (heap_) ReadHeap(readings + 1 + event_count_);
  readings[0] = ReadCpu();
  ReadEvents(readings + 1);
  for (std::uint32_t event = 0; has_errors_ && event < event_count_; ++event) readings[1 + event] -= errors_[event];
}

void SpanMeter::ReadAtEnd(Word* readings) {
  ReadEvents(readings + 1);
  readings[0] = ReadCpu();
  if (heap_) ReadHeap(readings + 1 + event_count_);
}

}  // namespace ludus::probe
