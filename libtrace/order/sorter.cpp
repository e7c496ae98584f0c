#include "libtrace/order/sorter.hpp"

#include <algorithm>

namespace ludus::trace {
namespace {

constexpr std::size_t kCachedBytes = 256U << 10U;

// With its sort keys, a buffer takes a sixth of the memory. Past 1 GiB, text offsets would overflow.
std::size_t LargestBuffer(std::size_t memory) { return std::clamp<std::size_t>(memory / 8, 1U << 10U, 1U << 30U); }

}  // namespace

Sorter::Sorter(Resources resources)
    : memory_(resources.memory), buffer_bytes_(std::min(kCachedBytes, LargestBuffer(memory_))) {}

[[gnu::noinline]] void Sorter::Spill() {
  constexpr std::size_t kLookAhead = 16;
  const std::vector<Event>& events = buffer_.events;
  order_.Sort(events);
  RowWriter writer(file_);
  for (std::size_t place = 0; place < events.size(); ++place) {
    if (place + kLookAhead < events.size()) __builtin_prefetch(&events[order_[place + kLookAhead]]);
    const Event& event = events[order_[place]];
    writer.Add(event, buffer_.TextOf(event));
  }
  stretches_.push_back(writer.Finish());

  // Events are scattered if the middle of this stretch lies inside each of the last few.
  constexpr std::size_t kCompared = 8;
  const std::int64_t middle = events[order_[events.size() / 2]].time;
  const auto surrounds = [&](const Stretch& other) { return other.first_time < middle && middle < other.last_time; };
  if (stretches_.size() >= kCompared && std::all_of(stretches_.end() - kCompared, stretches_.end(), surrounds))
    buffer_bytes_ = std::min(2 * buffer_bytes_, LargestBuffer(memory_));
  buffer_.Clear();
}

void Sorter::ForEach(const std::function<void(const Event&, std::string_view)>& visit) const {
  for (const Stretch& stretch : stretches_) ForEachRow(file_, stretch, visit);
  for (const Event& event : buffer_.events) visit(event, buffer_.TextOf(event));
}

bool Sorter::Next(Batch& batch) {
  if (!stretches_.empty()) {
    if (!merger_) {
      Spill();
      const Batch released = std::move(buffer_);
      order_ = {};
      merger_.emplace(file_, stretches_, memory_ / 4);
    }
    return merger_->Next(batch);
  }
  if (served_ == 0) order_.Sort(buffer_.events);
  batch.Clear();
  for (; served_ < buffer_.events.size() && !batch.Full(); ++served_) {
    const Event& event = buffer_.events[order_[served_]];
    batch.Add(event, buffer_.TextOf(event));
  }
  return !batch.events.empty();
}

}  // namespace ludus::trace
