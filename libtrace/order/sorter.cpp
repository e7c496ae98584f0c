#include "libtrace/order/sorter.hpp"

#include <algorithm>
#include <span>

namespace ludus::trace {

class Sorter::Merger {
 public:
  Merger(const SpillFile& file, std::span<const RowRange> stretches) {
    readers_.reserve(stretches.size());
    for (const RowRange stretch : stretches) {
      if (readers_.emplace_back(file, stretch).Advance()) heap_.push_back({readers_.back().time(), &readers_.back()});
    }
    std::sort(heap_.begin(), heap_.end());
  }

  // Has `take` read each row until it returns false; false if none were left.
  template <class Take>
  bool Merge(Take take) {
    if (heap_.empty()) return false;
    for (bool more = true; more && !heap_.empty(); SiftDown()) {
      RowReader& first = *heap_[0].reader;
      more = take(first);
      if (first.Advance()) {
        heap_[0].time = first.time();
      } else {
        heap_[0] = heap_.back();
        heap_.pop_back();
      }
    }
    return true;
  }

 private:
  struct Head {
    std::int64_t time;
    RowReader* reader;

    bool operator<(const Head& other) const {
      if (time == other.time) [[unlikely]] {
        return WinsTie(*other.reader);
      }
      return time < other.time;
    }
    [[gnu::noinline]] bool WinsTie(RowReader& other) const {
      Event ours;
      Event theirs;
      reader->Read(ours);
      other.Read(theirs);
      return InTimeOrder(ours, theirs);
    }
  };

  [[gnu::always_inline]] void SiftDown() {
    for (std::size_t parent = 0, child = 1; child < heap_.size(); parent = child, child = 2 * child + 1) {
      if (child + 1 < heap_.size()) child += static_cast<std::size_t>(heap_[child + 1] < heap_[child]);
      if (!(heap_[child] < heap_[parent])) return;
      std::swap(heap_[parent], heap_[child]);
    }
  }

  std::vector<RowReader> readers_;
  std::vector<Head> heap_;
};

// Two buffers of an eighth, with their sort keys, take under half of the memory. Past 1 GiB, text offsets would
// overflow.
Sorter::Sorter(Resources resources)
    : resources_(resources),
      most_buffer_bytes_(std::clamp<std::size_t>(resources.memory / 8, 1U << 10U, 1U << 30U)),
      buffer_bytes_(most_buffer_bytes_ / 4),
      background_(resources.jobs) {}

Sorter::~Sorter() = default;

void Sorter::Spill() {
  background_.Wait();
  spilled_ = true;
  std::swap(filling_, spilling_);
  filling_.Clear();
  // Fresh memory is slow to get, so buffers reach their full size only once the trace has proved long.
  constexpr std::size_t kSmallStretches = 16;
  if (stretches_.size() == kSmallStretches) buffer_bytes_ = most_buffer_bytes_;
  filling_.events.reserve(std::max(spilling_.events.size(), buffer_bytes_ / sizeof(Event) + 1));
  background_.Start([this] {
    const std::vector<Event>& events = spilling_.events;
    sort_.Sort(events);
    RowWriter writer(file_);
    for (std::size_t place = 0; place < events.size(); ++place) {
      if (place + kLookAhead < events.size()) __builtin_prefetch(&events[sort_[place + kLookAhead]]);
      const Event& event = events[sort_[place]];
      writer.Add(event, spilling_.TextOf(event));
    }
    stretches_.push_back(writer.Finish());
  });
}

void Sorter::StartMerging() {
  Spill();
  background_.Wait();
  for (Batch* buffer : {&filling_, &spilling_}) const Batch released = std::move(*buffer);
  sort_ = {};

  const std::size_t most_at_once = std::max<std::size_t>(resources_.memory / 4 / rows::kBlockBytes, 4);
  std::size_t first = 0;
  while (stretches_.size() - first > most_at_once) {
    const std::size_t count = std::min(most_at_once, stretches_.size() - first - most_at_once + 1);
    RowWriter writer(file_);
    Merger(file_, std::span(stretches_).subspan(first, count)).Merge([&](RowReader& row) {
      Event event;
      const std::string_view text = row.Read(event);
      writer.Add(event, text);
      return true;
    });
    stretches_.push_back(writer.Finish());
    first += count;
  }
  merger_ = std::make_unique<Merger>(file_, std::span(stretches_).subspan(first));
}

bool Sorter::Next(Batch& batch) {
  if (!std::exchange(reading_, true)) {
    if (spilled_) {
      StartMerging();
    } else {
      sort_.Sort(filling_.events);
    }
  }
  batch.Clear();
  // On the caller's thread: handing 64 bytes an event from one core to another can cost more than merging does.
  if (spilled_) {
    constexpr std::size_t kServedBytes = 32U << 10U;  // So that they are still in the nearest cache when they are used.
    return merger_->Merge([&](RowReader& row) {
      Event& event = batch.events.emplace_back();
      batch.SetText(event, row.Read(event));
      return batch.Bytes() < kServedBytes;
    });
  }
  for (; served_ < filling_.events.size() && !batch.Full(); ++served_) {
    const Event& event = filling_.events[sort_[served_]];
    batch.Add(event, filling_.TextOf(event));
  }
  return !batch.events.empty();
}

}  // namespace ludus::trace
