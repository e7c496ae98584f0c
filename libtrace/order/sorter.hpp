#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "libtrace/model/stream.hpp"
#include "libtrace/order/merger.hpp"
#include "libtrace/order/time_sort.hpp"

namespace ludus::trace {

// Sorts any number of events by InTimeOrder within half of Resources::memory. Add them all, then call Next.
//
// A full buffer is sorted and spilled as one stretch, and the stretches are merged at the end. Most traces are nearly
// in order, so their stretches hardly overlap and may be many. The buffer is then kept small enough to be sorted within
// the core's cache. It grows when the events prove to be scattered.
class Sorter {
 public:
  explicit Sorter(Resources resources);

  // Returns the copy, which may be changed until the next call.
  [[gnu::always_inline]] Event& Add(const Event& event, std::string_view text) {
    if (buffer_.Bytes() >= buffer_bytes_) [[unlikely]] {
      Spill();
    }
    buffer_.Add(event, text);
    return buffer_.events.back();
  }

  // Before Next: shows all that has been added, in no particular order.
  void ForEach(const std::function<void(const Event&, std::string_view text)>& visit) const;

  // Replaces the events and text of the batch; false at the end.
  bool Next(Batch& batch);

 private:
  void Spill();

  std::size_t memory_;
  std::size_t buffer_bytes_;
  Batch buffer_;
  TimeSort order_;
  std::size_t served_ = 0;  // Of a buffer that was never spilled.
  SpillFile file_;
  std::vector<Stretch> stretches_;
  std::optional<Merger> merger_;
};

}  // namespace ludus::trace
