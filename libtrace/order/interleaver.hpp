#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include "libtrace/order/spilled_rows.hpp"

namespace ludus::trace {

// Spilled events in time order, and what to add to their times.
struct ShiftedRows {
  RowRange range;
  std::int64_t shift_ns = 0;
};

// Gives the events of any number of ordered stretches in time order. Only a few are read at once: where there are more,
// groups of them are first joined into longer ones at the end of the file.
class Interleaver {
 public:
  Interleaver(SpillFile& file, std::vector<ShiftedRows> stretches, std::size_t most_at_once);

  // Replaces the events and text of the batch; false at the end.
  bool Next(Batch& batch);

 private:
  struct Cursor {
    RowReader reader;
    std::int64_t shift_ns;
    Event event{};
    std::string_view text{};

    bool Advance();
  };

  void Open(std::span<const ShiftedRows> stretches);

  SpillFile& file_;
  std::deque<Cursor> cursors_;
  std::vector<Cursor*> heap_;
};

}  // namespace ludus::trace
