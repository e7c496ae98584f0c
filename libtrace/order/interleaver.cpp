#include "libtrace/order/interleaver.hpp"

#include <algorithm>

namespace ludus::trace {
namespace {

constexpr auto kComesLater = [](const auto* first, const auto* second) {
  return InTimeOrder(second->event, first->event);
};

}  // namespace

bool Interleaver::Cursor::Advance() {
  if (!reader.Advance()) return false;
  text = reader.Read(event = {});
  // Only an event whose time means nothing can overflow, and it must keep its place in the order.
  if (__builtin_add_overflow(event.time, shift_ns, &event.time)) event.time = shift_ns < 0 ? INT64_MIN : INT64_MAX;
  return true;
}

Interleaver::Interleaver(SpillFile& file, std::vector<ShiftedRows> stretches, std::size_t most_at_once) : file_(file) {
  std::size_t first = 0;
  for (Batch batch; stretches.size() - first > most_at_once;) {
    const std::size_t count = std::min(most_at_once, stretches.size() - first - most_at_once + 1);
    Open(std::span(stretches).subspan(first, count));
    RowWriter writer(file_);
    while (Next(batch)) {
      for (const Event& event : batch.events) writer.Add(event, batch.TextOf(event));
    }
    stretches.push_back({writer.Finish()});
    first += count;
  }
  Open(std::span(stretches).subspan(first));
}

void Interleaver::Open(std::span<const ShiftedRows> stretches) {
  cursors_.clear();
  for (const ShiftedRows& stretch : stretches) {
    Cursor& cursor = cursors_.emplace_back(Cursor{RowReader(file_, stretch.range), stretch.shift_ns});
    if (cursor.Advance()) heap_.push_back(&cursor);
  }
  std::make_heap(heap_.begin(), heap_.end(), kComesLater);
}

bool Interleaver::Next(Batch& batch) {
  batch.Clear();
  while (!heap_.empty() && !batch.Full()) {
    std::pop_heap(heap_.begin(), heap_.end(), kComesLater);
    Cursor* const first = heap_.back();
    heap_.pop_back();
    bool more = true;
    // One input often has many events before another's next.
    do {
      batch.Add(first->event, first->text);
      more = first->Advance();
    } while (more && !batch.Full() && (heap_.empty() || kComesLater(heap_.front(), first)));
    if (!more) continue;
    heap_.push_back(first);
    std::push_heap(heap_.begin(), heap_.end(), kComesLater);
  }
  return !batch.events.empty();
}

}  // namespace ludus::trace
