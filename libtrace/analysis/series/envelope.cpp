#include "libtrace/analysis/series/envelope.hpp"

#include <algorithm>

namespace ludus::trace {
namespace {

void Absorb(Envelope::Cell& into, const Envelope::Cell& cell) {
  if (cell.high > into.high) into.mark = cell.mark;
  if (cell.end >= into.end) into.last = cell.last;
  into.begin = std::min(into.begin, cell.begin);
  into.end = std::max(into.end, cell.end);
  into.low = std::min(into.low, cell.low);
  into.high = std::max(into.high, cell.high);
  into.count += cell.count;
  into.sum += cell.sum;
  into.weight += cell.weight;
}

}  // namespace

void Envelope::Add(std::uint64_t begin, std::uint64_t end, double value, std::uint64_t mark, double weight) {
  const Cell cell{begin, end, value, value, value, 1, mark, value, weight};
  auto after = cells_.end();
  while (after != cells_.begin() && after[-1].begin >> shift_ > begin >> shift_) --after;
  if (after != cells_.begin() && after[-1].begin >> shift_ == begin >> shift_) {
    Absorb(after[-1], cell);
  } else {
    cells_.insert(after, cell);
  }
}

void Envelope::DoubleWidth() {
  ++shift_;
  std::size_t kept = 0;
  for (const Cell& cell : cells_) {
    if (kept > 0 && cell.begin >> shift_ == cells_[kept - 1].begin >> shift_) {
      Absorb(cells_[kept - 1], cell);
    } else {
      cells_[kept++] = cell;
    }
  }
  cells_.resize(kept);
}

void Envelope::Reach(std::uint64_t time, std::size_t cell_count) {
  while (time >> shift_ >= cell_count) DoubleWidth();
}

void Envelope::ShrinkTo(std::size_t most_cells) {
  while (cells_.size() > most_cells) DoubleWidth();
  if (cells_.capacity() > 4 * most_cells) cells_.shrink_to_fit();
}

}  // namespace ludus::trace
