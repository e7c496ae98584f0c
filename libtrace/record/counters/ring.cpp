#include "libtrace/record/counters/ring.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <ctime>

#include "libtrace/base/error.hpp"
#include "libtrace/record/counters/perf_events.hpp"

namespace ludus::trace {

Ring::Ring(Descriptor owner, std::size_t size) : owner_(std::move(owner)), size_(size) {
  void* const memory = mmap(nullptr, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, owner_.get(), 0);
  if (memory != MAP_FAILED) control_ = static_cast<perf_event_mmap_page*>(memory);
}

Ring::~Ring() {
  if (control_ != nullptr) munmap(control_, getpagesize() + size_);
}

std::string_view Ring::Front() {
  if (!front_.empty() || control_->data_tail == __atomic_load_n(&control_->data_head, __ATOMIC_ACQUIRE)) return front_;
  const char* const data = reinterpret_cast<const char*>(control_) + getpagesize();
  const std::size_t start = control_->data_tail & (size_ - 1);
  perf_event_header header{};
  std::memcpy(&header, data + start, sizeof header);
  if (start + header.size <= size_) return front_ = {data + start, header.size};
  return front_ = joined_.assign(data + start, size_ - start).append(data, start + header.size - size_);
}

void Ring::Pop() {
  __atomic_store_n(&control_->data_tail, control_->data_tail + front_.size(), __ATOMIC_RELEASE);
  front_ = {};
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

// A ring belongs to an idle event of our own, which no thread of the program takes with it when it ends.
bool MapRings(const std::vector<int>& cpus, std::size_t size, std::size_t wake_bytes, PerfKernel& kernel,
              std::deque<Ring>& rings) {
  perf_event_attr owner = OnMonotonicClock(PERF_COUNT_SW_DUMMY);
  owner.disabled = owner.exclude_kernel = owner.exclude_hv = owner.watermark = 1;
  owner.wakeup_watermark = static_cast<std::uint32_t>(wake_bytes);
  const std::size_t earlier = rings.size();
  for (const int cpu : cpus) {
    Descriptor event(OpenAsPermitted(owner, 0, cpu, kernel));
    if (!event) throw Error(ExplainRefusal(errno, 0, kernel));
    if (rings.emplace_back(std::move(event), size)) continue;
    while (rings.size() > earlier) rings.pop_back();
    return false;
  }
  return true;
}

}  // namespace ludus::trace
