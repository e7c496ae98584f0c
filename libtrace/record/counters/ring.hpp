#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <queue>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/io/descriptor.hpp"
#include "libtrace/record/counters/perf_kernel.hpp"

namespace ludus::trace {

// The memory through which the kernel hands over the records of one CPU.
class Ring {
 public:
  // `size` is a power of two, and at least a page. Stays closed if the kernel will not lock that much.
  Ring(Descriptor owner, std::size_t size);
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring();

  explicit operator bool() const { return control_ != nullptr; }
  [[nodiscard]] int descriptor() const { return owner_.get(); }

  // The oldest record, with its header; empty if there is none. It lasts until Pop.
  std::string_view Front();
  void Pop();

 private:
  Descriptor owner_;
  std::size_t size_;
  perf_event_mmap_page* control_ = nullptr;
  std::string_view front_;
  std::string joined_;  // A record that wrapped around.
};

// A software event that stamps its records with the monotonic clock, as all that share a ring must.
perf_event_attr OnMonotonicClock(std::uint64_t software_event);

// Appends a ring for each CPU, which polls as readable each time that `wake_bytes` have been written to it. False, with
// none appended, if the kernel will not lock that much memory. Throws Error if it refuses the events.
bool MapRings(const std::vector<int>& cpus, std::size_t size, std::size_t wake_bytes, PerfKernel& kernel,
              std::deque<Ring>& rings);

// Reads the records up to a time, oldest first. A record on one CPU may rest on one from another, as a sample does on a
// mapping. That was in its ring before the later one was made, so it comes first if `until` has already passed.
template <class TimeOf, class Read>
void ReadInOrder(std::deque<Ring>& rings, std::int64_t until, TimeOf time_of, Read read) {
  using Front = std::pair<std::int64_t, Ring*>;
  std::priority_queue<Front, std::vector<Front>, std::greater<>> fronts;
  const auto offer = [&](Ring& ring) {
    if (const std::string_view record = ring.Front(); !record.empty()) fronts.emplace(time_of(record), &ring);
  };
  for (Ring& ring : rings) offer(ring);
  while (!fronts.empty() && fronts.top().first <= until) {
    Ring& ring = *fronts.top().second;
    fronts.pop();
    read(ring.Front());
    ring.Pop();
    offer(ring);
  }
}

}  // namespace ludus::trace
