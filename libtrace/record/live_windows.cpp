#include "libtrace/record/live_windows.hpp"

#include <utility>

#include "libtrace/record/meter.hpp"

namespace ludus::trace {

bool LiveWindows::Open(std::int64_t length_ns) {
  opened_ns_ = ClockNs();
  length_ns_ = length_ns;
  return !ended_;
}

bool LiveWindows::Next(Batch& batch) {
  if (!carried_.events.empty()) {
    batch = std::exchange(carried_, {});
    return true;
  }
  if (ended_ || ClockNs() - opened_ns_ >= length_ns_) return false;
  ended_ = !live_.Next(batch);
  return !ended_;
}

void LiveWindows::CarryOver(const Batch& ordered) {
  for (Event event : ordered.events) {
    if (event.kind != Kind::kUnfinished || event.value != 0) continue;
    event.kind = Kind::kBegin;
    carried_.Add(event);
  }
}

}  // namespace ludus::trace
