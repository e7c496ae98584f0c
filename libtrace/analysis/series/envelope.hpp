#pragma once

#include <cstdint>
#include <vector>

namespace ludus::trace {

// A series over time in a bounded number of cells. While there is room each value has a cell of its own. After that,
// values that are close in time share one, which keeps their extremes, so that no spike is lost.
class Envelope {
 public:
  struct Cell {
    std::uint64_t begin, end;
    double low, high, last;
    std::uint64_t count;
    std::uint64_t mark;  // Of the highest value.
    double sum;
    double weight;  // The sum of what Add was given as that.
  };

  // Values may come a little out of order.
  void Add(std::uint64_t begin, std::uint64_t end, double value, std::uint64_t mark = 0, double weight = 1);
  // At least 2.
  void ShrinkTo(std::size_t most_cells);
  // Widens the cells until this many would reach from time 0 past `time`.
  void Reach(std::uint64_t time, std::size_t cell_count);

  // In time order.
  [[nodiscard]] const std::vector<Cell>& cells() const { return cells_; }

 private:
  void DoubleWidth();

  std::vector<Cell> cells_;
  unsigned shift_ = 0;  // Times that differ only in this many low bits share a cell.
};

}  // namespace ludus::trace
