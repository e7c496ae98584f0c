#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "libtrace/order/spilled_rows.hpp"

namespace ludus::trace {

// Gives the events of any number of spilled stretches, each in time order, as one stream in time order.
//
// A stretch is opened only when the stream reaches its first event, so stretches that hardly overlap cost little
// however many they are. Where more overlap than `memory` can hold open, groups of them are first merged into longer
// stretches at the end of the file.
class Merger {
 public:
  Merger(SpillFile& file, std::vector<Stretch> stretches, std::size_t memory);

  // Replaces the events and text of the batch; false at the end.
  bool Next(Batch& batch);

 private:
  struct Head {
    std::int64_t time;
    std::unique_ptr<RowReader> reader;

    bool operator<(const Head& other) const;
  };

  void Start(std::vector<Stretch> stretches);
  void OpenNext();
  void SiftDown();
  // The earliest time that any stretch but the one on top of the heap has to give.
  [[nodiscard]] std::int64_t RivalTime() const;

  SpillFile& file_;
  std::vector<Stretch> unopened_;  // The earliest is last.
  std::vector<Head> heap_;
};

}  // namespace ludus::trace
