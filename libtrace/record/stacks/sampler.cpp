#include "libtrace/record/stacks/sampler.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <queue>

#include "libtrace/io/clock.hpp"

namespace ludus::trace::stacks {
namespace {

// A short-lived program's file must be opened before it is deleted.
constexpr int kLongestWaitMs = 20;

}  // namespace

Sampler::Sampler(std::deque<Ring>& rings, RecordReader& reader)
    : rings_(rings), reader_(reader), wake_(eventfd(0, EFD_CLOEXEC)) {
  thread_ = std::async(std::launch::async, [this] { Run(); });
}

StackBatch Sampler::Take() {
  if (stop_time_ != INT64_MAX && thread_.valid()) thread_.get();
  // The caller keeps the run's time, and must not wait for a sampler that is busy.
  const std::unique_lock lock(reading_, std::try_to_lock);
  return lock ? reader_.Take() : StackBatch{};
}

void Sampler::Stop() {
  stop_time_ = std::min(stop_time_.load(), ClockNs());
  eventfd_write(wake_.get(), 1);
}

void Sampler::Run() {
  std::vector<pollfd> watched{{wake_.get(), POLLIN, 0}};
  for (const Ring& ring : rings_) watched.push_back({ring.descriptor(), POLLIN, 0});
  for (std::int64_t stop_time = INT64_MAX; stop_time == INT64_MAX;) {
    poll(watched.data(), watched.size(), kLongestWaitMs);
    stop_time = stop_time_;
    ReadUntil(std::min(stop_time, ClockNs()));
  }
}

// A sample on one CPU may need a mapping made on another. That was in its ring before the sample was taken, so merging
// all that is older than the start of the merge puts it first.
void Sampler::ReadUntil(std::int64_t time) {
  using Front = std::pair<std::int64_t, Ring*>;
  std::priority_queue<Front, std::vector<Front>, std::greater<>> fronts;
  const auto offer = [&](Ring& ring) {
    if (const std::string_view record = ring.Front(); !record.empty()) fronts.emplace(reader_.TimeOf(record), &ring);
  };
  std::for_each(rings_.begin(), rings_.end(), offer);
  while (!fronts.empty() && fronts.top().first <= time) {
    Ring& ring = *fronts.top().second;
    fronts.pop();
    {
      const std::lock_guard lock(reading_);
      reader_.Read(ring.Front());
    }
    ring.Pop();
    offer(ring);
  }
}

}  // namespace ludus::trace::stacks
