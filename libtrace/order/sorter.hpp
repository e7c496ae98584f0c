#pragma once

#include <memory>
#include <vector>

#include "libtrace/io/background.hpp"
#include "libtrace/io/spill_file.hpp"
#include "libtrace/model/stream.hpp"
#include "libtrace/order/spilled_rows.hpp"
#include "libtrace/order/time_sort.hpp"

namespace ludus::trace {

// Sorts any number of events by InTimeOrder within half of Resources::memory. Add them all, then call Next.
//
// A full buffer is sorted and spilled in the background while a second one fills. The spilled stretches are merged
// through a heap, which costs little when they hardly overlap, as in a trace that was nearly in order.
class Sorter {
 public:
  explicit Sorter(Resources resources);
  Sorter(const Sorter&) = delete;
  Sorter& operator=(const Sorter&) = delete;
  ~Sorter();

  // Returns the copy, which may be changed until the next call.
  [[gnu::always_inline]] Event& Add(const Event& event, std::string_view text) {
    if (filling_.Bytes() >= buffer_bytes_) [[unlikely]] {
      Spill();
    }
    filling_.Add(event, text);
    PrefetchToWrite(&filling_.events.back(), kLookAhead);
    return filling_.events.back();
  }

  // Replaces the events and text of the batch; false at the end.
  bool Next(Batch& batch);

 private:
  class Merger;

  static constexpr std::size_t kLookAhead = 16;

  void Spill();
  void StartMerging();

  Resources resources_;
  std::size_t most_buffer_bytes_;
  std::size_t buffer_bytes_;
  Batch filling_;
  Batch spilling_;
  TimeSort sort_;
  bool reading_ = false;
  std::size_t served_ = 0;
  bool spilled_ = false;
  SpillFile file_;
  std::vector<RowRange> stretches_;
  std::unique_ptr<Merger> merger_;
  Background background_;  // Last, so that its thread stops before what it uses goes.
};

}  // namespace ludus::trace
