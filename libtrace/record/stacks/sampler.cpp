#include "libtrace/record/stacks/sampler.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>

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

void Sampler::ReadUntil(std::int64_t time) {
  const std::lock_guard emptying(emptying_);
  const auto time_of = [this](std::string_view record) { return reader_.TimeOf(record); };
  ReadInOrder(rings_, time, time_of, [this](std::string_view record) {
    const std::lock_guard lock(reading_);
    reader_.Read(record);
  });
}

HeldStack Sampler::Unwind(int pid, const Registers& registers, const StackCopy& stack,
                          const FramePointerFinder& finder) {
  ReadUntil(ClockNs());  // For the code that the process has mapped by now.
  const std::lock_guard lock(reading_);
  return reader_.UnwindBlocked(pid, registers, stack, finder);
}

void Sampler::Add(StackBatch::Sample sample, const HeldStack& stack) {
  const std::lock_guard lock(reading_);
  reader_.Add(std::move(sample), stack);
}

}  // namespace ludus::trace::stacks
