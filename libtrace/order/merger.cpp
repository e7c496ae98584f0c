#include "libtrace/order/merger.hpp"

#include <algorithm>
#include <functional>
#include <tuple>

namespace ludus::trace {
namespace {

// So that the events are still in the core's nearest cache when they are used.
constexpr std::size_t kMergedBytes = 24U << 10U;

// What it takes to hold a stretch open. However large their events are, a few must fit.
std::size_t BytesToOpen(const Stretch& stretch, std::size_t memory) {
  return std::min(std::max(stretch.largest_block, rows::kBlockBytes), memory / 4);
}

bool FitIn(std::size_t memory, const std::vector<Stretch>& stretches) {
  std::vector<std::tuple<std::int64_t, bool, std::size_t>> changes;  // The time, whether it closes, and the bytes.
  for (const Stretch& stretch : stretches) {
    changes.emplace_back(stretch.FirstTime(), false, BytesToOpen(stretch, memory));
    changes.emplace_back(stretch.LastTime(), true, BytesToOpen(stretch, memory));
  }
  std::ranges::sort(changes);
  std::size_t open = 0;
  for (const auto& [time, closes, bytes] : changes) {
    open = closes ? open - bytes : open + bytes;
    if (open > memory) return false;
  }
  return true;
}

[[gnu::noinline]] bool WinsTie(RowReader& ours, RowReader& theirs) {
  Event first;
  Event second;
  ours.Read(first);
  theirs.Read(second);
  return InTimeOrder(first, second);
}

}  // namespace

[[gnu::always_inline]] inline bool Merger::Head::operator<(const Head& other) const {
  return time != other.time ? time < other.time : WinsTie(*reader, *other.reader);
}

Merger::Merger(SpillFile& file, std::vector<Stretch> stretches, std::size_t memory) : file_(file) {
  std::erase_if(stretches, [](const Stretch& stretch) { return stretch.begin == stretch.end; });
  while (!FitIn(memory, stretches)) {
    std::vector<Stretch> longer;
    for (auto next = stretches.begin(); next != stretches.end();) {
      const auto first = next;
      for (std::size_t bytes = 0; next != stretches.end() && (bytes += BytesToOpen(*next, memory)) <= memory;) ++next;
      Start({first, next});
      RowWriter writer(file_);
      for (Batch batch; Next(batch);) {
        for (const Event& event : batch.events) writer.Add(event, batch.TextOf(event));
      }
      longer.push_back(writer.Finish());
    }
    stretches = std::move(longer);
  }
  Start(std::move(stretches));
}

void Merger::Start(std::vector<Stretch> stretches) {
  unopened_ = std::move(stretches);
  std::ranges::stable_sort(unopened_, std::greater<>(), &Stretch::FirstTime);
}

void Merger::OpenNext() {
  auto reader = std::make_unique<RowReader>(file_, unopened_.back());
  unopened_.pop_back();
  reader->Advance();
  heap_.push_back({reader->time(), std::move(reader)});
  std::push_heap(heap_.begin(), heap_.end(), [](const Head& first, const Head& second) { return second < first; });
}

[[gnu::always_inline]] inline void Merger::SiftDown() {
  for (std::size_t parent = 0, child = 1; child < heap_.size(); parent = child, child = 2 * child + 1) {
    if (child + 1 < heap_.size()) child += static_cast<std::size_t>(heap_[child + 1] < heap_[child]);
    if (!(heap_[child] < heap_[parent])) return;
    std::swap(heap_[parent].time, heap_[child].time);
    heap_[parent].reader.swap(heap_[child].reader);
  }
}

[[gnu::always_inline]] inline std::int64_t Merger::RivalTime() const {
  std::int64_t time = unopened_.empty() ? INT64_MAX : unopened_.back().FirstTime();
  if (heap_.size() > 1) time = std::min(time, heap_[1].time);
  return heap_.size() > 2 ? std::min(time, heap_[2].time) : time;
}

bool Merger::Next(Batch& batch) {
  batch.Clear();
  while (batch.Bytes() < kMergedBytes) {
    while (!unopened_.empty() && (heap_.empty() || unopened_.back().FirstTime() <= heap_[0].time)) OpenNext();
    if (heap_.empty()) break;
    RowReader& reader = *heap_[0].reader;
    const std::int64_t rival_time = RivalTime();
    bool more = true;
    do {
      Event& event = batch.events.emplace_back();
      batch.SetText(event, reader.Read(event));
      more = reader.Advance();
    } while (more && reader.time() < rival_time && batch.Bytes() < kMergedBytes);
    heap_[0].time = reader.time();
    if (!more) {
      std::swap(heap_[0], heap_.back());
      heap_.pop_back();
    }
    SiftDown();
  }
  return !batch.events.empty();
}

}  // namespace ludus::trace
